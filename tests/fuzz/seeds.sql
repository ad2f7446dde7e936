-- Makes the tables whose files the fuzzers start from.
CREATE TEMP VIEW source AS
SELECT i AS id, 'text ' || i AS s, i / 3 AS x, (i - 2.5)::DECIMAL(20, 2) AS n, TIMESTAMP '2026-01-01' + to_days(i) AS ts,
       uuid() AS u, i % 2 = 0 AS flag, 'bytes'::BLOB AS b, DATE '2026-01-01' AS day,
       {'list': [i], 'map': MAP {'k': i}} AS nested
FROM range(80000) r(i);

CREATE TABLE v1 USING iceberg TBLPROPERTIES ('format-version' = '1') AS FROM source LIMIT 3;
CREATE TABLE v2 USING iceberg PARTITIONED BY (id, s, x, n, ts, u, flag, b, day) AS FROM source LIMIT 2;
INSERT INTO v2 FROM source LIMIT 1;
DELETE FROM v2 WHERE id = 1;
CREATE TABLE positions USING iceberg PARTITIONED BY (bucket(2, id), years(ts)) AS FROM source LIMIT 50;
DELETE FROM positions WHERE id = 7;
CREATE TABLE v3 USING iceberg TBLPROPERTIES ('format-version' = '3') AS FROM source;
DELETE FROM v3 WHERE id = 7;
ALTER TABLE v3 ADD COLUMN price DECIMAL(9, 2) DEFAULT 1.5;
ALTER TABLE v3 CREATE TAG first;
DELETE FROM v3 WHERE id BETWEEN 70000 AND 71000;
DELETE FROM v3 WHERE id < 15000 AND id % 3 = 0;

CREATE TABLE log USING delta AS SELECT * EXCLUDE (u) FROM source;
DELETE FROM log WHERE id = 7;
DELETE FROM log WHERE id BETWEEN 70000 AND 71000;
DELETE FROM log WHERE id < 15000 AND id % 3 = 0;
CREATE TABLE mapped USING delta PARTITIONED BY (day) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
AS SELECT * EXCLUDE (u) FROM source LIMIT 3;
