"""Loading tables, on a real HDFS and Spark's Thrift server. Statements are costly, so a test covers many values."""

import base64
from decimal import Decimal

import pytest

from services.hive import PASSWORD
from services.ports import HOST, free_port
from support.gateway import JOB
from support.loads import NAMED, named
from support.local_files import as_lines
from support.proxy import Request
from support.waiting import wait_until
from support.webhdfs_proxy import Harm

AWKWARD = [
    *("a\nb", "a\rb", "a\r\n", "\x01", "\x02\x03\x04\x08", "\\", "a\\", "\\n", "\\\n", "\\N", "N", "NULL", "", " a "),
    *("\t", "\0", "a,b", "'\"`", "${env:HOME}", "\ufeffa", "é€😀", "\u2028\x85"),
]
BY_DAY = "tuple<int64 id, rstring day, rstring name>"
MANAGED_OR_NOT = pytest.mark.parametrize("external", [False, True], ids=["managed", "external"])


def rejected(gateway):
    """The column and the reason, by the id of the row."""
    return {reject["row"]["id"]: (reject["column"], reject["reason"]) for reject in gateway.rejects()}


def by_day(*days, first=1):
    return [{"id": number, "day": day, "name": f"row {number}"} for number, day in enumerate(days, first)]


def test_every_type_is_read_back_with_the_same_value(hive, load):
    # A column's type, its type in the table, and values as the gateway reads them; or that paired with Hive's spelling.
    columns = {
        "boolean": ("boolean", [True, False]),
        "int8": ("tinyint", [-128, 127]),
        "int16": ("smallint", [-(2**15), 2**15 - 1]),
        "int32": ("int", [-(2**31), 2**31 - 1]),
        "int64": ("bigint", [-(2**63), 2**63 - 1]),
        "uint8": ("smallint", [0, 255]),
        "uint16": ("int", [0, 2**16 - 1]),
        "uint32": ("bigint", [0, 2**32 - 1]),
        "uint64": ("decimal(20,0)", [0, 2**64 - 1]),
        "float32": ("float", [0.1, 3.4028235e38, 1.4e-45, "NaN", "-Infinity"]),
        "float64": ("double", [0.1, 1.7976931348623157e308, 5e-324, -0.0, "NaN", "Infinity"]),
        "decimal32": ("decimal(38,18)", [("1.50", Decimal("1.5")), ("0", 0), ("-1E+19", -(10**19))]),
        "decimal64": ("decimal(38,18)", [("1E-18", Decimal("1E-18"))]),
        "decimal128": ("decimal(38,18)", [("9" * 20 + "." + "9" * 14, Decimal("9" * 20 + "." + "9" * 14))]),
        "decimal(38,0)": ("decimal(38,0)", [("9" * 38, 10**38 - 1)]),
        "decimal(5,2)": ("decimal(5,2)", [("-999.99", Decimal("-999.99"))]),
        "complex32": ("array<float>", [[1.5, -0.1]]),
        "complex64": ("array<double>", [[1e300, 0.1]]),
        "timestamp": ("timestamp", [("2024-03-01T13:05:09.123456+01:00", "2024-03-01 12:05:09.123456")]),
        "datetime": ("timestamp", [(f"{day}T23:59:59.5", f"{day} 23:59:59.5") for day in ("0001-01-02", "9999-12-31")]),
        "date": ("date", ["0001-01-01", "1582-10-04", "1969-12-31", "9999-12-31"]),
        "time": ("string", ["00:00:00", "23:59:59.999999999"]),
        "rstring": ("string", AWKWARD),
        "rstring[4]": ("string", ["four"]),
        "ustring": ("string", AWKWARD),
        "xml": ("string", ["<a b='c'>\n</a>"]),
        "blob": ("binary", ["", base64.b64encode(bytes(range(256))).decode(), base64.b64encode(b"QUJD").decode()]),
        "enum{red,green}": ("string", ["red", "green"]),
        "list<optional<rstring>>": ("array<string>", [[], [*AWKWARD, None], [None, None]]),
        "set<int32>": ("array<int>", [[3, 1, 2]]),
        "map<rstring,optional<rstring>>": ("map<string,string>", [{}, {text: text for text in AWKWARD}, {"a": None}]),
        "map<rstring,list<tuple<int8 n,map<rstring,boolean> m>>>": (
            "map<string,array<struct<n:tinyint,m:map<string,boolean>>>>",
            [{"\x05": [{"n": 1, "m": {"\x06\n": True, "": False}}, {"n": 2, "m": {}}], "b": []}],
        ),
        "tuple<rstring a,optional<int8> b>": ("struct<a:string,b:tinyint>", [{"a": "\\N\x02", "b": None}]),
    }
    pairs = [[v if isinstance(v, tuple) else (v, v) for v in values] for _, values in columns.values()]

    def table(side):
        """Each column runs out into nulls."""
        return [
            {"id": row, **{f"c{n}": values[row][side] if row < len(values) else None for n, values in enumerate(pairs)}}
            for row in range(len(AWKWARD) + 1)
        ]

    load.schema = f"tuple<int64 id, {', '.join(f'optional<{kind}> c{n}' for n, kind in enumerate(columns))}>"
    assert load.run(table(0), hive.options()) == 0

    assert load.gateway.rejects() == []
    declared = [kind for kind, _ in columns.values()]
    assert [kind for _, kind, _ in hive.query("DESCRIBE THE_TABLE")] == ["bigint", *declared]
    shown = [f"string(c{n}) AS c{n}" if kind == "timestamp" else f"c{n}" for n, kind in enumerate(declared)]
    found = hive.rows(", ".join(["id", *shown]), parse_float=exact_unless_float)
    assert found == table(1)
    assert str(found[3]["c10"]) == "-0.0"
    for loss in ("c18: format hive_text has no place", "c19: the files keep nano", "c11: Hive's DEC"):
        assert loss in load.gateway.log
    assert hive.place.all_names() == []


def exact_unless_float(text):
    """The server prints a decimal with all of its scale."""
    is_decimal = text in ("-999.99", "0E-18", "1E-18") or len(text.partition(".")[2]) == 18
    return Decimal(text) if is_decimal else float(text)


def test_what_a_generated_table_cannot_hold_is_rejected(hive, load):
    load.schema = "tuple<int64 id, decimal128 amount, date day, list<optional<rstring>> tags>"
    good = {"amount": "1", "day": "2024-01-01", "tags": ["a"]}
    changes = [{}, {"amount": "1E+20"}, {"amount": "1E-19"}, {"amount": "NaN"}, {"day": "1582-10-10"}]
    changes += [{"tags": [None]}, {"tags": [""]}]

    assert load.run([{"id": n, **good, **change} for n, change in enumerate(changes)], hive.options()) == 0

    assert hive.rows() == [{"id": 0, **good, "amount": 1}]
    assert {n: column for n, (column, _) in rejected(load.gateway).items()} == {
        n: next(iter(change)) for n, change in enumerate(changes) if change
    }


def test_each_transport_loads_the_table(hive, load):
    transports = ("nosasl", "plain", "tls", "http", "https")
    for number, transport in enumerate(transports, 1):
        assert load.run(named(number, number), hive.options(url=hive.url(transport))) == 0
        assert PASSWORD not in load.gateway.log

    assert hive.rows() == named(1, len(transports))


@MANAGED_OR_NOT
def test_waves_are_appended_and_no_header_shows_as_data(hive, load, external):
    load.schema = "tuple<int64 id, optional<rstring> name>"
    rows = [{"id": number, "name": name} for number, name in enumerate([*AWKWARD, None])]
    files = {"header_options": "field_names", "separator": ",", "partitions": 2, "compression": "gzip"}
    output = hive.options(files, externally_managed=external)

    assert load.run(rows[:10], output) == 0
    assert load.run(rows[10:], output) == 0

    assert hive.rows() == rows
    assert "a table's files get no header" in load.gateway.log
    assert len(hive.place.names()) == (4 if external else 0)
    details = dict(row[:2] for row in hive.query("DESCRIBE FORMATTED THE_TABLE"))
    assert details["Type"] == ("EXTERNAL" if external else "MANAGED")
    assert details["Location"].endswith(hive.folder) == external


@MANAGED_OR_NOT
def test_partition_values_stay_text_and_inside_the_table(hive, load, external):
    days = ["a/b", "12:30", "x=y", "50%", "%2F", "a b", "..", None, "null", "é*?[\n'\\`${env:HOME};--"]
    unfit = ["", "a ", "__HIVE_DEFAULT_PARTITION__", "x" * 300]
    load.schema = "tuple<int64 id, optional<rstring> Day, rstring name>"
    rows = by_day(*days, *unfit)
    sent = [{"id": row["id"], "Day": row["day"], "name": row["name"]} for row in rows]

    assert load.run(sent, hive.options({"partition_by": "Day"}, externally_managed=external)) == 0

    shown = "id, nullif(day, '__HIVE_DEFAULT_PARTITION__') AS day, name"  # Spark shows that name in a text table.
    assert hive.rows(shown) == rows[: len(days)]
    assert sorted(rejected(load.gateway)) == [row["id"] for row in rows[len(days) :]]
    folder = f"{hive.folder}/" if external else f"/warehouse/{hive.name}/"
    escaped = ["a%2Fb", "12%3A30", "x%3Dy", "50%25", "%252F", "a b", "..", "__HIVE_DEFAULT_PARTITION__", "null"]
    escaped.append("é%2A%3F%5B%0A%27%5C`$%7Benv%3AHOME};--")
    assert sorted(name.rpartition("/")[0] for name in hive.place.names_in(folder)) == sorted(
        f"day={e}" for e in escaped
    )


def test_files_follow_the_table_through_a_reload(hive, gateway, kafka):
    topic = kafka.topic()
    output = hive.options({"partition_by": "day", "roll_interval": "1ms"}, externally_managed=True)

    def configure(**changes):
        gateway.configure_job(topic.options(schema=BY_DAY), {"out": {**output, **changes}})

    configure()
    gateway.start()
    topic.produce(by_day("mon"))
    hive.wait_for_rows(1)
    configure(select=["name", "day", "id"])
    assert gateway.reload().returncode == 0
    topic.produce(by_day("tue", first=2))
    assert hive.wait_for_rows(2) == by_day("mon", "tue")
    assert list(hive.place.files().values()) == [b"1\x01row 1\n", b"2\x01row 2\n"]

    configure(derive={"id": "name", "name": "id"})
    gateway.reload()
    topic.produce(by_day("wed", first=3))
    assert gateway.wait() == 1
    assert "column id: rstring cannot be converted to optional<int64>" in gateway.log
    assert hive.partitions() == ["day=mon", "day=tue"]


def test_an_existing_table_decides_order_types_partitions_and_delimiters(hive, load):
    wide = {f"f{number}": number for number in range(30)}
    hive.query(f"""CREATE TABLE THE_TABLE (
        note STRING, Code VARCHAR(3), flag CHAR(2), extra INT, small TINYINT, id STRING, price DECIMAL(4,1),
        tags MAP<STRING,STRING>, wide STRUCT<{",".join(f"{name}:INT" for name in reversed(wide))}>
      ) PARTITIONED BY (year INT, day DATE) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
      WITH SERDEPROPERTIES ('field.delim'=',', 'colelction.delim'='|', 'mapkey.delim'=':') STORED AS TEXTFILE
      TBLPROPERTIES ('serialization.null.format'='nil')""")
    load.schema = f"""tuple<int64 id, optional<date> day, optional<int64> year, optional<rstring> note, rstring code,
        rstring flag, int64 small, float64 price, map<rstring,rstring> tags, rstring unwanted,
        tuple<{",".join(f"int32 {name}" for name in wide)}> wide>"""
    good = {"day": "2024-03-01", "year": 2024, "note": "\\N a|b:c\\", "code": "é€😀", "flag": "ab", "small": -128}
    good |= {"price": 999.9, "tags": {"a": "1", "b": ""}, "wide": wide}
    kept = [{}, {"note": None, "day": None, "year": None}]
    unfit = [{"note": text} for text in ("a,b", "a\nb", "nil")] + [{"code": "four"}, {"flag": "a "}, {"small": 128}]
    unfit += [{"price": 0.25}, {"price": 1000}, {"tags": {"a:b": "c"}}, {"year": 2**31}]
    rows = [{"id": number, **good, **change} for number, change in enumerate(kept + unfit)]

    assert load.run([{**row, "unwanted": "x"} for row in rows], hive.options()) == 0

    hive.query("SET spark.sql.ansi.enabled=false")  # Else Spark cannot read a partition of nulls.
    found = [{name.lower(): value for name, value in row.items()} for row in hive.rows()]
    assert found == [{**row, "id": str(row["id"]), "extra": None} for row in rows[: len(kept)]]
    assert [column for _, (column, _) in sorted(rejected(load.gateway).items())] == [next(iter(c)) for c in unfit]
    assert "does not set escape.delim" in rejected(load.gateway)[2][1]
    assert "column unwanted is not in the table" in load.gateway.log
    assert "the table's column extra is not in the rows" in load.gateway.log


def test_the_escapes_of_an_existing_table_are_used(hive, load):
    hive.query("""CREATE TABLE THE_TABLE (id BIGINT, name ARRAY<STRING>)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ' ' ESCAPED BY '^' COLLECTION ITEMS TERMINATED BY ','""")
    load.schema = "tuple<int64 id, list<rstring> name>"
    rows = [{"id": 1, "name": ["a b", "c,d", "^", "^n", "\\", "\x01\x02"]}, {"id": 2, "name": ["a\nb"]}]

    assert load.run(rows, hive.options()) == 0

    assert hive.rows() == rows[:1]
    assert "serialization.escape.crlf" in rejected(load.gateway)[2][1]


@pytest.mark.parametrize(
    ("declaration", "options", "cause"),
    [
        ("(id BIGINT, name STRING) STORED AS ORC", {}, "only a table STORED AS TEXTFILE"),
        ("(id BIGINT, name INT) STORED AS TEXTFILE", {}, "column name: rstring cannot be converted"),
        ("(id BIGINT) PARTITIONED BY (day DATE) STORED AS TEXTFILE", {}, "the rows lack its partition column day"),
        ("(id BIGINT) STORED AS TEXTFILE", {"unmatched_column": "fail"}, "column name is not in the table"),
        ("(id BIGINT) STORED AS TEXTFILE", {"externally_managed": True}, "needs it at path"),
        ("(id BIGINT) STORED AS TEXTFILE LOCATION '{folder}'", {}, "where files cannot be staged"),
        ("(id BIGINT) STORED AS TEXTFILE TBLPROPERTIES ('skip.header.line.count'='1')", {}, "skip.header.line.count"),
    ],
)
def test_an_incompatible_table_is_refused_before_anything_is_written(hive, load, declaration, options, cause):
    hive.query(f"CREATE TABLE THE_TABLE {declaration.format(folder=hive.folder)}")

    assert load.run(named(1, 1), hive.options(**options)) == 1

    assert f"cannot load the table default.{hive.name}" in load.gateway.log
    assert cause in load.gateway.log
    assert hive.place.all_names() == load.gateway.rejects() == []


def test_a_partition_that_lies_elsewhere_is_reported(hive, load):
    hive.query(f"""CREATE TABLE THE_TABLE (id BIGINT, name STRING) PARTITIONED BY (day STRING)
        STORED AS TEXTFILE LOCATION '{hive.folder}'""")
    hive.query(f"ALTER TABLE THE_TABLE ADD PARTITION (day='mon') LOCATION '{hive.place.home}/elsewhere'")
    load.schema = BY_DAY

    assert load.run(by_day("mon"), hive.options(externally_managed=True)) == 1

    assert f"the partition day=mon lies at {hive.place.home}/elsewhere" in load.gateway.log


def test_a_partition_with_the_tables_former_delimiter_is_reported_until_it_is_altered(hive, load):
    hive.query(f"""CREATE TABLE THE_TABLE (id BIGINT, name STRING) PARTITIONED BY (day STRING)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{hive.folder}'""")
    hive.query("ALTER TABLE THE_TABLE ADD PARTITION (day='mon')")
    hive.query("ALTER TABLE THE_TABLE SET SERDEPROPERTIES ('field.delim'='|')")
    load.schema, output = BY_DAY, hive.options({"append_if_exists": True}, externally_managed=True)

    assert load.run(by_day("mon"), output) == 1
    assert "the partition day=mon would misread its new files" in load.gateway.log

    hive.query("ALTER TABLE THE_TABLE PARTITION (day='mon') SET SERDEPROPERTIES ('field.delim'='|')")
    assert load.gateway.run() == 0
    assert hive.rows() == by_day("mon")


@MANAGED_OR_NOT
def test_overwrite_table_acts_once_a_run_and_only_when_the_new_rows_are_staged(
    hive, load, new_gateway, kafka, new_hdfs_proxy, external
):
    load.schema, old = BY_DAY, by_day("mon", "tue", first=101)
    assert load.run(old, hive.options({"partition_by": "day"}, externally_managed=external)) == 0
    gateway, topic, proxy = new_gateway(), kafka.topic(), new_hdfs_proxy()
    output = hive.options({"roll_size": 1}, externally_managed=external, overwrite_table=True) | {"url": proxy.address}
    source = topic.options(schema=BY_DAY, stop_at_end=True)
    gateway.configure_job(source, {"out": output}, mark_end_of_wave="record_count", record_count=2)
    topic.produce(by_day("tue", "wed", "tue"))

    upload = proxy.harm(Harm.STALL_BEFORE, "CREATE", "/files/table/")
    gateway.start()
    wait_until(lambda: upload.struck, "the upload")
    gateway.kill()
    assert hive.rows() == old

    assert gateway.run() == 0
    topic.produce(by_day("wed", first=4))
    assert gateway.run() == 0
    assert hive.rows() == by_day("tue", "wed", "tue", "wed")
    assert hive.partitions() == ["day=tue", "day=wed"]


def test_overwrite_table_replaces_a_plain_table_and_leaves_the_staging_folder_alone(hive, gateway):
    hive.place.write("table/theirs.txt", b"0\x01theirs\n")
    source = {"type": "file", "path": "in.jsonl", "schema": NAMED}
    output = hive.options({"partitions": 2}, overwrite_table=True)
    gateway.configure_job(source, {"out": output})

    for rows in (named(1, 3), named(4, 6), []):
        (gateway.folder / "in.jsonl").write_bytes(as_lines(rows))
        assert gateway.command("reset", gateway.config, JOB, "--to", "earliest").returncode == 0
        assert gateway.run() == 0
        assert hive.rows() == rows
    assert hive.place.names() == ["table/theirs.txt"]


def kill_at(stall, gateway, proxy):
    stall.wait()
    gateway.kill()
    proxy.cut()
    proxy.resume()


def test_kills_around_the_registration_of_partitions_lose_and_double_nothing(hive, load, hive_proxy):
    load.schema, rows = BY_DAY, by_day("a", "b")
    url = hive.url("nosasl", hive_proxy.address)
    output = hive.options({"partition_by": "day"}, url=url, externally_managed=True)

    before = hive_proxy.stall_before(Request.END_TXN)
    load.start(rows, output)
    kill_at(before, load.gateway, hive_proxy)
    files = hive.place.names()
    assert (len(files), hive.partitions()) == (2, [])
    after = hive_proxy.stall_after(Request.END_TXN)
    load.gateway.start()
    kill_at(after, load.gateway, hive_proxy)
    assert hive.partitions() == ["day=a", "day=b"]

    assert load.gateway.run() == 0

    assert hive.rows() == rows
    assert hive.place.all_names() == files


def test_after_a_crash_each_file_is_loaded_once_wherever_it_is(hive, load, hive_proxy):
    """Of four files, one has been compacted, one was just loaded under another name, one is lost, and one is staged."""
    load.schema, rows = BY_DAY, by_day("a", "b", "c", "d")
    output = hive.options({"partition_by": "day", "compression": "gzip"}, url=hive.url("nosasl", hive_proxy.address))
    second_load = hive_proxy.stall_after(Request.END_TXN, skip=1)
    load.start(rows, output)
    kill_at(second_load, load.gateway, hive_proxy)
    for day, new_name in (("a", "000000_0.gz"), ("b", "{}_copy_1.{}")):
        folder = f"/warehouse/{hive.name}/day={day}/"
        (name,) = hive.place.names_in(folder)
        hive.warehouse.curl("PUT", folder + name, f"RENAME&destination={folder}{new_name.format(*name.split('.', 1))}")
    lost, _ = hive.place.names()
    hive.place.remove(lost)

    assert load.gateway.run() == 0

    assert hive.rows() == rows
    assert load.gateway.log.count("it is staged again") == 1
    assert hive.place.all_names() == []


def test_an_outage_and_a_dropped_table_lose_and_reject_nothing(hive, gateway, kafka, hive_proxy):
    topic = kafka.topic()
    output = hive.options({"roll_interval": "1ms"}, url=hive.url("nosasl", hive_proxy.address))
    gateway.configure_job(topic.options(schema=NAMED), {"out": output})
    topic.produce(named(1, 2))
    with hive_proxy.outage():
        gateway.start()
        gateway.wait_for_log("Connection refused")
    assert hive.wait_for_rows(2) == named(1, 2)

    wait_until(lambda: not hive_proxy.sessions, "the end of the load")
    with hive_proxy.outage():
        topic.produce(named(4, 5))
        wait_until(hive.place.staged, "the next file")
        hive.query("DROP TABLE THE_TABLE")
    assert hive.wait_for_rows(2) == named(4, 5)
    assert gateway.rejects() == []


def test_a_statement_past_its_deadline_is_cancelled(hive, load, hive_proxy):
    output = hive.options(url=hive.url("nosasl", hive_proxy.address), statement_timeout="1ms")
    load.start(named(1, 1), output)

    load.gateway.wait_for_log("longer than hive.statement_timeout")

    assert hive_proxy.cancellations
    assert load.gateway.rejects() == []


def test_check_tries_the_server_and_creates_nothing(hive, gateway):
    def check(**options):
        (gateway.folder / "in").touch()
        gateway.configure_job({"type": "file", "path": "in", "schema": NAMED}, {"out": hive.options(**options)})
        done = gateway.command("check", gateway.config, "--connect")
        assert "wrong-secret" not in done.stdout + done.stderr
        return done.returncode == 0, done.stdout + done.stderr

    passed, text = check()
    assert passed
    assert f"the table default.{hive.name} does not exist yet" in text
    assert not hive.exists()

    hive.query("CREATE TABLE THE_TABLE (id DATE) STORED AS TEXTFILE")
    untrusting = hive.url("tls").partition(";sslTrustStore")[0]
    for options, cause in [
        ({}, "column id: int64 cannot be converted"),
        ({"password": "wrong-secret"}, "check hive.user_name and hive.password"),
        ({"password": "wrong-secret", "url": hive.url("http")}, "check hive.user_name and hive.password"),
        ({"url": untrusting}, "certificate"),
        ({"url": hive.url("nosasl", hive.address("plain"))}, "do transportMode, auth and ssl in hive.url match"),
        ({"url": hive.url("plain", hive.address("http"))}, "do transportMode, auth and ssl in hive.url match"),
        ({"url": hive.url("plain", f"{HOST}:{free_port()}")}, "Connection refused"),
    ]:
        passed, text = check(**options)
        assert not passed
        assert cause in text


def test_the_table_is_named_after_the_output_and_its_columns_stay_names(hive, gateway):
    names = ["id", "select", "a`) b", "größe"]
    (gateway.folder / "in.csv").write_text(f"{','.join(names)}\n1,2,3,4\n", encoding="utf-8")
    output = hive.options()
    del output["hive"]["table_name"]
    schema = 'tuple<rstring id, rstring select, rstring "a`) b", rstring "größe">'
    gateway.configure_job({"type": "file", "path": "in.csv", "format": "csv", "schema": schema}, {hive.name: output})

    assert gateway.run() == 0

    assert hive.rows() == [dict(zip(names, "1234", strict=True))]


def test_without_generate_and_load_table_only_files_are_written(hdfs, load):
    group = {"url": f"jdbc:hive2://{HOST}:{free_port()}", "generate_and_load_table": False}

    assert load.run(named(1, 1), hdfs.options("out.txt", hive=group)) == 0

    assert hdfs.files() == {"out.txt": b"1\x01row 1\n"}


@pytest.mark.parametrize(
    ("output", "group", "cause"),
    [
        ({}, {"url": "jdbc:mysql://db/x;password=wrong-secret"}, "expected an address such as jdbc:hive2://"),
        ({}, {"url": "jdbc:hive2://localhost/;principal=hive/_HOST"}, "Kerberos is not supported for Hive"),
        ({}, {"table_name": "a`; DROP TABLE b"}, "only letters, digits and _"),
        ({"format": "json"}, {}, "a Hive table is loaded with hive_text"),
        ({"append_if_exists": True}, {"externally_managed": True, "overwrite_table": True}, "append_if_exists"),
        ({"derive": {"a.b": "id"}}, {}, "Hive cannot have a column named"),
    ],
)
def test_options_that_cannot_work_are_refused(gateway, output, group, cause):
    hadoop = {"type": "hadoop", "url": f"http://{HOST}:{free_port()}", "path": "/t", **output}
    hadoop["hive"] = {"url": f"jdbc:hive2://{HOST}:{free_port()}", **group}
    gateway.configure_job({"type": "file", "path": "in", "schema": NAMED}, {"out": hadoop})

    done = gateway.command("check", gateway.config)

    assert done.returncode == 78
    assert cause in done.stderr
    assert "wrong-secret" not in done.stderr
