"""Makes TPC-H's tables and queries in a folder. Runs in the peers' Python, which has the generator."""

import json
import subprocess
import sys
from pathlib import Path

from bench.engines.duck import connect

if __name__ == "__main__":
    folder, scale = sys.argv[1:]
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", f"--scale-factor={scale}", f"--output-dir={folder}"], check=True)
    queries = connect("tpch").execute("SELECT query FROM tpch_queries()").fetchall()
    Path(folder, "queries.json").write_text(json.dumps([query for (query,) in queries]))
