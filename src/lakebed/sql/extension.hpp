#pragma once

// Adds Lakebed to every DuckDB database that this process opens from now on.
extern "C" void lakebed_register();  // NOLINT(readability-identifier-naming)
