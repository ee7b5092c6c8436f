PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE landed (id bigint);
INSERT INTO landed VALUES(1);
INSERT INTO landed VALUES(2);
CREATE TABLE IF NOT EXISTS "wavegate_positions" (position_key VARCHAR(200) NOT NULL PRIMARY KEY, writer_token VARCHAR(40) NOT NULL, checkpoint_json TEXT);
INSERT INTO wavegate_positions VALUES('stream.table.dba2d3f78ca4712a','2a67fe5fcefe6e40-1','{"version":1,"position":{"sequence":3,"rows":2},"order":1798892973932225,"clock":1798892973932225,"rules":9088787431889546539,"rows":2}');
COMMIT;
