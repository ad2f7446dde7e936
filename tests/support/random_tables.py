"""Random histories of a table with awkward values, in the SQL of Spark or of Lakebed."""

import random

STEPS = 9

# Awkward values of each type, as both engines spell them.
VALUES = {
    "INT": ["0", "-1", "7", "2147483647", "-2147483647"],
    "BIGINT": ["0", "-5", "9007199254740993", "9223372036854775807", "-9223372036854775807"],
    "FLOAT": ["'NaN'", "'-0.0'", "0", "'Infinity'", "0.1", "-3.4e38"],
    "DOUBLE": ["'NaN'", "'-0.0'", "0", "'-Infinity'", "0.1", "4.9e-324"],
    "DECIMAL(9,2)": ["0", "-0.01", "9999999.99", "14.2"],
    "DECIMAL(20,2)": ["0", "-0.01", "999999999999999999.99"],
    "DECIMAL(38,10)": ["0", "-0.0000000001", "9999999999999999999999999999.9999999999"],
    "STRING": [
        "''",
        "'a b:c/%20+'",
        "'null'",
        "'日本語'",
        f"'{'z' * 40}'",
        f"'{'z' * 40}é'",
        f"'{chr(0x10FFFF) * 17}'",
    ],
    "BINARY": [f"unhex('{digits}')" for digits in ("", "00", "FFFE", "FF" * 20)],
    "BOOLEAN": ["true", "false"],
    "DATE": ["'1969-12-31'", "'1970-01-01'", "'1600-02-29'", "'9999-12-30'"],
    "TIMESTAMP_LTZ": ["'1969-12-31 23:59:59.999999'", "'2024-03-31 01:30:00.080758'", "'1900-01-02 00:00:00'"],
    "TIMESTAMP_NTZ": ["'1969-12-31 23:59:59.999999'", "'2024-03-31 02:30:00.000001'", "'2262-04-12 00:00:00'"],
}
WIDER = {"INT": "BIGINT", "FLOAT": "DOUBLE", "DECIMAL(9,2)": "DECIMAL(20,2)"}
PARTITION_TYPES = ["INT", "DECIMAL(9,2)", "STRING", "BOOLEAN", "DATE", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"]
TRANSFORMS = {
    "INT": ["bucket(3, {})", "truncate(10, {})"],
    "DECIMAL(9,2)": ["bucket(2, {})", "truncate(50, {})"],
    "STRING": ["bucket(3, {})", "truncate(2, {})"],
    "DATE": ["years({})", "months({})"],
    "TIMESTAMP_LTZ": ["days({})", "hours({})"],
    "TIMESTAMP_NTZ": ["months({})", "bucket(2, {})"],
}


class History:
    """A table that changes at random. A column's type is text, or a dict for a struct's members.

    Statements are Spark's, or while `ours` is set, Lakebed's for the table `t`."""

    def __init__(self, spark, fmt, path, seed):
        self.fmt, self.random = fmt, random.Random(f"{fmt} {seed}")
        self.spark_name, self.ours = spark.table(fmt, path), False
        self.names = (f"c{number}" for number in range(1000))
        self.rows = 0
        self.columns = {"p": self.random.choice(PARTITION_TYPES), "q": self.random.choice(list(TRANSFORMS))}
        self.columns |= {next(self.names): type_ for type_ in self.random.sample(list(VALUES), 5)}
        self.columns["s"] = {"a": "INT", "t": "TIMESTAMP_LTZ", "inner": {"f": "FLOAT", "x": "STRING"}}
        self.columns |= {"l": "ARRAY<TIMESTAMP_LTZ>", "m": "MAP<STRING,DOUBLE>"}
        self.properties = self.delta_properties() if fmt == "delta" else self.iceberg_properties()
        self.partitions = self.random.choice([[], ["p"]])

    @property
    def table(self):
        return "t" if self.ours else self.spark_name

    def delta_properties(self):
        return {
            "delta.enableDeletionVectors": self.random.choice(["true", "true", "false"]),
            "delta.columnMapping.mode": self.random.choice(["none", "name", "id"]),
            "delta.enableTypeWidening": "true",
            "delta.enableRowTracking": self.random.choice(["true", "false"]),
            "delta.enableChangeDataFeed": self.random.choice(["true", "false"]),
            "delta.checkpointInterval": "4",
            "delta.checkpointPolicy": self.random.choice(["classic", "v2"]),
            "delta.checkpoint.writeStatsAsJson": self.random.choice(["true", "false"]),
        }

    def iceberg_properties(self):
        version = self.random.choice("1223")
        modes = ["copy-on-write"] + 2 * ["merge-on-read"] * (version != "1")
        return {
            "format-version": version,
            "write.metadata.metrics.default": self.random.choice(["truncate(16)", "truncate(1)", "full", "counts"]),
            "write.delete.granularity": self.random.choice(["file", "partition"]),
        } | {f"write.{statement}.mode": self.random.choice(modes) for statement in ("delete", "update", "merge")}

    def statements(self):
        yield self.create()
        yield self.insert()
        changes = [self.insert, self.delete, self.update, self.merge, self.compact, self.add, self.widen]
        changes += [self.insert, self.delete, self.repartition if self.fmt == "iceberg" else self.overwrite]
        if self.properties.get("delta.columnMapping.mode") != "none":
            changes += [self.rename, self.drop]
        for _ in range(STEPS):
            yield self.random.choice(changes)()

    def create(self):
        columns = ", ".join(f"{name} {type_text(type_)}" for name, type_ in self.columns.items())
        partitions = f"PARTITIONED BY ({', '.join(self.partitions)})" if self.partitions else ""
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in self.properties.items())
        return (
            f"CREATE TABLE {self.table} (id INT, {columns}) USING {self.fmt} {partitions} TBLPROPERTIES ({properties})"
        )

    def value(self, type_):
        if self.random.random() < 0.2:
            value = "NULL"
        elif isinstance(type_, dict):
            value = self.entries("", "named_struct", {name: self.value(of) for name, of in type_.items()})
        elif type_.startswith("ARRAY"):
            items = ", ".join(self.value("TIMESTAMP_LTZ") for _ in range(self.random.randrange(3)))
            value = f"[{items}]" if self.ours else f"array({items})"
        elif type_.startswith("MAP"):
            value = self.entries("MAP", "map", {key: self.value("DOUBLE") for key in "ab"[self.random.randrange(3) :]})
        else:
            value = self.random.choice(VALUES[type_])
        return f"CAST({value} AS {type_text(type_)})"

    def entries(self, our_prefix, spark_function, values):
        text = ", ".join(f"'{key}'{':' if self.ours else ','} {value}" for key, value in values.items())
        return f"{our_prefix} {{{text}}}" if self.ours else f"{spark_function}({text})"

    def equalities(self, count):
        """Conditions that mean the same to both engines in UTC, and that statistics or partitions can decide."""
        columns = [(name, type_) for name, type_ in self.columns.items() if type_text(type_) in VALUES]
        for name, type_ in self.random.choices(columns, k=count):
            value = f"CAST({self.random.choice(VALUES[type_])} AS {type_})"
            yield self.random.choice([f"{name} = {value}", f"{name} = {value}", f"{name} IS NULL"])

    def values(self, old_ids=()):
        ids = [*old_ids, *range(self.rows, self.rows + self.random.randint(4, 8))]
        self.rows = ids[-1] + 1
        rows = (", ".join([str(id_), *map(self.value, self.columns.values())]) for id_ in ids)
        return f"SELECT * FROM (VALUES ({'), ('.join(rows)})) AS v(id, {', '.join(self.columns)})"

    def some_rows(self):
        modulus = self.random.randint(2, 4)
        return f"id % {modulus} = {self.random.randrange(modulus)}"

    def insert(self):
        return f"INSERT INTO {self.table} {self.values()}"

    def overwrite(self):
        return f"INSERT OVERWRITE {self.table} {self.values()}"

    def delete(self):
        return f"DELETE FROM {self.table} WHERE {self.some_rows()}"

    def update(self):
        name, type_ = self.random.choice(list(self.columns.items()))
        return f"UPDATE {self.table} SET {name} = {self.value(type_)} WHERE {self.some_rows()}"

    def merge(self):
        source = self.values(self.random.sample(range(self.rows), 4))
        return f"""MERGE INTO {self.table} t USING ({source}) n ON t.id = n.id WHEN MATCHED AND t.id % 3 = 0 THEN DELETE
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""

    def compact(self):
        if self.ours or self.fmt == "delta":
            return f"OPTIMIZE {self.table}"
        catalog, name = self.table.split(".", 1)
        return f"CALL {catalog}.system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))"

    def somewhere(self):
        """The table itself or a struct in it: the prefix of its members' names, and the members."""
        return self.random.choice(
            [("", self.columns), ("s.", self.columns["s"]), ("s.inner.", self.columns["s"]["inner"])]
        )

    def some_member(self, types):
        prefix, members = self.somewhere()
        names = [name for name, type_ in members.items() if type_text(type_) in types and name not in ("p", "q")]
        return prefix, members, self.random.choice(names) if names else None

    def add(self):
        prefix, members = self.somewhere()
        # The name may be that of a dropped column, whose values must not come back.
        name = next((name for name in ("a", "f", "c0", "c1") if name not in members), None) or next(self.names)
        members[name] = self.random.choice(list(VALUES))
        return f"ALTER TABLE {self.table} ADD COLUMN {prefix}{name} {members[name]}"

    def widen(self):
        prefix, members, name = self.some_member(WIDER)
        if not name:
            return self.add()
        members[name] = WIDER[members[name]]
        return f"ALTER TABLE {self.table} ALTER COLUMN {prefix}{name} TYPE {members[name]}"

    def rename(self):
        prefix, members, name = self.some_member(VALUES)
        if not name:
            return self.add()
        new_name, before = next(self.names), list(members.items())
        members.clear()
        members.update((new_name if old == name else old, type_) for old, type_ in before)
        return f"ALTER TABLE {self.table} RENAME COLUMN {prefix}{name} TO {new_name}"

    def drop(self):
        prefix, members, name = self.some_member(VALUES)
        if not name or len(members) == 1:
            return self.add()
        del members[name]
        return f"ALTER TABLE {self.table} DROP COLUMN {prefix}{name}"

    def repartition(self):
        if len(self.partitions) > 1 or any("q" in field for field in self.partitions):
            return f"ALTER TABLE {self.table} DROP PARTITION FIELD {self.partitions.pop()}"
        self.partitions.append(self.random.choice(TRANSFORMS[self.columns["q"]]).format("q"))
        return f"ALTER TABLE {self.table} ADD PARTITION FIELD {self.partitions[-1]}"


def type_text(type_):
    if isinstance(type_, dict):
        return "STRUCT<" + ", ".join(f"{name}: {type_text(of)}" for name, of in type_.items()) + ">"
    return type_
