"""Rows into tables, read back with each database's own client."""

import contextlib
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.databases import Session
from support.proxy import Request, SqlProxy
from support.spl.binary import WINDOW
from support.waiting import wait_until

PEOPLE = "tuple<int64 id, optional<rstring> nick>"


@pytest.fixture
def load(gateway):
    """load(schema, rows, output) runs a job from a new file of those rows, and returns its exit code."""
    files = []

    def run(schema, rows, *outputs, **job):
        files.append(gateway.folder / f"rows-{len(files)}.jsonl")
        files[-1].write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        source = {"type": "file", "path": files[-1], "schema": schema}
        gateway.configure_job(source, {f"out{number}": output for number, output in enumerate(outputs)}, **job)
        return gateway.run()

    return run


@pytest.fixture
def follow(gateway, tcp_sink):
    """follow(output) starts a job from Streams, and returns a function that sends one window of people."""

    def start(output, schema=PEOPLE, **job):
        application = tcp_sink(schema)
        gateway.configure_job(application.options(), {"out": output}, mark_end_of_wave="window_punctuations", **job)
        gateway.start()
        return lambda *rows: application.send([*rows, WINDOW])

    return start


def people(*pairs):
    return [{"id": number, "nick": nick} for number, nick in pairs]


def rejected(gateway):
    return [reject["row"]["id"] for reject in gateway.rejects()]


EVERY_TYPE = """tuple<int64 id, boolean b, int8 i8, int16 i16, int32 i32, int64 i64, uint8 u8, uint16 u16, uint32 u32,
    uint64 u64, float32 f32, float64 f64, decimal32 d32, decimal64 d64, decimal128 d128, decimal(12,2) money,
    decimal big, complex32 c32, complex64 c64, timestamp ts, date day, time clock, datetime moment, rstring s,
    rstring[4] short, ustring u, xml x, blob bytes, enum{red,green} colour, list<int32> l, set<rstring> tags,
    map<rstring,float64> m,
    tuple<int32 a, tuple<rstring c> b> nested, optional<tuple<int32 a>> maybe, optional<int32> nothing>"""
EXTREMES = {
    "id": 1,
    "b": True,
    "i8": -128,
    "i16": -32768,
    "i32": -(2**31),
    "i64": -(2**63),
    "u8": 255,
    "u16": 65535,
    "u32": 2**32 - 1,
    "u64": 2**64 - 1,
    "f32": 1.2345678,
    "f64": 0.1 + 0.2,
    "d32": "1.50",
    "d64": "-0.000001",
    "d128": "1234567890123456789012.5",
    "money": "-9999999999.99",
    "big": "0.123456789012345678",
    "c32": [1.5, -2.0],
    "c64": [0.1, 1e21],
    "ts": "2124-03-01T13:05:09.123456000Z",
    "day": "1000-01-01",
    "clock": "23:59:59.999999",
    "moment": "1969-12-31T23:59:59.5",
    "s": "é😀'\"\\ 007 " * 40,
    "short": "007",
    "u": "日本",
    "x": "<a b='1'/>",
    "bytes": "AP8nXA==",
    "colour": "green",
    "l": [1, 2],
    "tags": ["a"],
    "m": {"k": 1e-05},
    "nested": {"a": 1, "b": {"c": ""}},
    "maybe": None,
    "nothing": None,
}
AS_THE_CLIENT_SHOWS = {
    "postgres": "2124-03-01 13:05:09.123456+00|1969-12-31 23:59:59.5",
    "sqlite": "2124-03-01 13:05:09.123456|1969-12-31 23:59:59.5",
    "mariadb": "2124-03-01 13:05:09.123456|1969-12-31 23:59:59.500000",
}


@pytest.mark.parametrize("key", [{}, {"key": ["id", "short"]}], ids=["insert", "upsert"])
def test_every_type_goes_to_a_table_and_back_unchanged(database, gateway, new_gateway, load, key):
    rows = [EXTREMES, {**EXTREMES, "id": 2, "b": False, "s": "", "bytes": "", "l": [], "maybe": {"a": 0}, "nothing": 0}]
    assert load(EVERY_TYPE, rows, database.options(auto_create=True, **key)) == 0

    hexadecimal = "upper(encode(bytes, 'hex'))" if database.kind == "postgres" else "hex(bytes)"
    columns = (
        f"ts, moment, i64, u64, d32, d128, money, big, day, clock, short, u, {hexadecimal}, colour, l, m, nested_a"
    )
    assert "|".join(database.run(f"SELECT {columns}, maybe_a, s FROM main WHERE id = 1")[0]) == (
        f"{AS_THE_CLIENT_SHOWS[database.kind]}|{-(2**63)}|{2**64 - 1}|1.50|1234567890123456789012.5|-9999999999.99|"
        f'0.123456789012345678|1000-01-01|23:59:59.999999|007|日本|00FF275C|green|[1,2]|{{"k":1e-05}}|1|NULL|{EXTREMES["s"]}'
    )

    back = new_gateway()
    source = database.options(query="SELECT * FROM main", id_field="id", schema=EVERY_TYPE)
    back.configure_job(source, {"out": {"type": "file", "path": "back.jsonl"}})
    assert back.run() == 0
    assert [json.loads(line) for line in (back.folder / "back.jsonl").read_text().splitlines()] == rows


def test_what_a_column_would_change_is_rejected(database, gateway, load):
    money = "text" if database.kind == "sqlite" else "numeric(5,2)"
    database.run(f"CREATE TABLE t (id bigint, price {money}, wide numeric(60,2), code varchar(2), n bigint)")
    good = {"price": "1.50", "wide": "1.25", "code": "éé", "n": 1}
    changes = [{}, {"wide": "12345678901234567.125"}, {"n": 2**63}]
    changes += [] if database.kind == "sqlite" else [{"price": "1.005"}, {"price": "1000"}, {"code": "ab "}]
    changes += [{"code": "\0"}] if database.kind == "postgres" else []
    rows = [{**good, **change, "id": number} for number, change in enumerate(changes)]

    schema = "tuple<int64 id, decimal price, decimal wide, rstring code, uint64 n>"
    assert load(schema, rows, database.options(table="t")) == 0

    assert database.run("SELECT * FROM t") == [["0", "1.50", "1.25", "éé", "1"]]
    assert [reject["column"] for reject in gateway.rejects()] == [name for change in changes for name in change]


def test_postgres_takes_its_own_types(postgres, gateway, load):
    postgres.run("""CREATE TYPE mood AS ENUM ('glad');
        CREATE TABLE quick (id int, u uuid, j jsonb, a int[], t timestamp(0));
        CREATE TABLE slow (id int, m mood, i inet, unfilled int)""")
    row = {"id": 1, "u": "123e4567-e89b-12d3-a456-426614174000", "j": {"a": 1}, "a": [1, None], "m": "glad"}
    row |= {"i": "10.0.0.1", "t": "2024-03-01T00:00:00.9Z"}
    schema = (
        "tuple<int64 id, rstring u, map<rstring,int8> j, list<optional<int64>> a, rstring m, rstring i, timestamp t>"
    )

    rows = [row, {**row, "id": 2, "u": "x", "m": "sad"}]
    assert load(schema, rows, postgres.options(table="quick"), postgres.options(table="slow")) == 0

    assert postgres.run("SELECT * FROM quick") == [["1", row["u"], '{"a": 1}', "{1,NULL}", "2024-03-01 00:00:00"]]
    assert postgres.run("SELECT * FROM slow") == [["1", "glad", "10.0.0.1", "NULL"]]
    assert rejected(gateway) == [2, 2]
    assert "column t of the table keeps only 0 digits of a second" in gateway.log


def test_any_name_is_quoted_safely(database, gateway, load):
    table, column = "a.b\"; DROP TABLE x; --'`?", 'order "by"] $1 ?'
    database.run("CREATE TABLE x (id int)")
    schema = f'tuple<int64 select, rstring "{column.replace(chr(34), chr(34) * 2)}">'

    rows = [{"select": 1, column: "old"}, {"select": 1, column: "'); --"}]
    assert load(schema, rows, database.options(table=table, auto_create=True, key="select")) == 0

    assert database.run(f'SELECT * FROM "{table.replace(chr(34), chr(34) * 2)}"') == [["1", "'); --"]]
    assert database.run("SELECT * FROM x") == []


def test_catalog_schema_and_unquoted_names(postgres, gateway, load):
    postgres.run("CREATE SCHEMA sales")
    place = {"catalog": postgres.name, "schema": "Sales", "table": "Orders", "quote_identifier": "none"}
    url = f"jdbc:postgresql://{postgres.address}/postgres?reWriteBatchedInserts=true"

    output = {"type": "sql", "url": url, "user_name": "postgres", "auto_create": True, **place}
    assert load("tuple<int64 Id>", [{"Id": 1}], output) == 0

    assert postgres.numbers("SELECT id FROM sales.orders, sales.wavegate_positions") == [1]


def test_a_missing_table_fails_the_job(database, gateway, load):
    assert load(PEOPLE, people((1, "a")), database.options(table="absent")) == 1
    assert "create the table, or set auto_create: true" in gateway.log


def test_a_table_without_transactions_is_refused(mariadb, gateway, load):
    mariadb.run("CREATE TABLE t (id int, nick text) ENGINE = MyISAM")
    assert load(PEOPLE, people((1, "a")), mariadb.options(table="t")) == 1
    assert "takes no part in transactions" in gateway.log


@pytest.mark.parametrize("bad_every", [1, 97])
def test_each_refused_row_is_one_reject_and_the_rest_land(database, gateway, load, bad_every):
    database.run(f"CREATE TABLE t (id bigint CHECK (id % {bad_every} <> 0), nick text)")
    numbers = range(1, 300 * min(bad_every, 10))

    rows = people(*((number, "a") for number in numbers))
    assert load(PEOPLE, rows, database.options(table="t"), mark_end_of_wave="end_of_input") == 0

    assert database.numbers("SELECT id FROM t ORDER BY id") == [number for number in numbers if number % bad_every]
    assert sorted(rejected(gateway)) == [number for number in numbers if not number % bad_every]
    assert all("(SQLSTATE 23" in reject["reason"] for reject in gateway.rejects())
    assert "trying again" not in gateway.log


def test_the_last_row_of_a_key_wins(database, gateway, load):
    database.run("CREATE TABLE t (id bigint PRIMARY KEY, nick text, kept int DEFAULT 7)")
    rows = people(*((number % 3, str(number)) for number in range(1000)))

    assert load(PEOPLE, rows, database.options(table="t", key="id")) == 0

    assert database.run("SELECT * FROM t ORDER BY id") == [["0", "999", "7"], ["1", "997", "7"], ["2", "998", "7"]]


def test_an_upsert_leaves_other_rows_alone_and_applies_rows_in_order(database, gateway, load):
    database.run("""CREATE TABLE t (id bigint PRIMARY KEY, nick varchar(9) UNIQUE);
        INSERT INTO t VALUES (1, 'a'), (2, 'x'), (3, 'b')""")
    rows = people((44, "x"), (2, "x"), (1, "spare"), (3, "a"), (1, "b"), (5, "y"), (6, "y"), (5, "z"))

    assert load(PEOPLE, rows, database.options(table="t", key="id")) == 0

    assert database.run("SELECT * FROM t ORDER BY id") == [["1", "b"], ["2", "x"], ["3", "a"], ["5", "z"]]
    assert sorted(rejected(gateway)) == [6, 44]


def test_tombstones_delete_in_their_turn(database, gateway, kafka):
    source, copy = kafka.topic(), kafka.topic()
    a, b, c = people((1, "a"), (2, "b"), (1, "c"))
    values = [a, b, None, c, None, None, b"null", {}]
    source.produce(values, keys=[b"1", b"2", b"1", b"1", b'{"id":2}', b"one", b"1", b"1"])
    outputs = {"table": database.options(auto_create=True, key="id"), "copy": copy.options(key="id")}
    gateway.configure_job(source.options(schema=PEOPLE, tombstones="delete", stop_at_end=True), outputs)

    assert gateway.run() == 0

    assert database.run("SELECT * FROM main") == [["1", "c"]]
    assert sorted(reject["text"] for reject in gateway.rejects()) == ["null", "one", "{}"]
    assert [message.key for message in copy.wait_for_messages(6) if message.value is None] == [
        b"1",
        b'{"id":2}',
        b"one",
    ]


def test_check_refuses_deletes_for_an_output_without_a_key(sqlite, gateway):
    source = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t", "schema": PEOPLE, "tombstones": "delete"}
    gateway.configure_job(source, {"out": sqlite.options(table="t")})

    checked = gateway.command("check", gateway.config)

    assert checked.returncode == 78
    assert "output out cannot delete" in checked.stderr


def test_two_outputs_share_a_sqlite_file(sqlite, gateway, load):
    sqlite.run("PRAGMA journal_mode = WAL")  # Of two that switch at the same moment, SQLite has one try again.
    even = sqlite.options(table="even", auto_create=True, constraint="Mod(id, 2) = 0")
    odd = sqlite.options(table="odd", auto_create=True, otherwise=True)

    assert load(PEOPLE, people(*((number, "a") for number in range(20_000))), even, odd) == 0

    assert sqlite.numbers("SELECT count(*) FROM even UNION ALL SELECT count(*) FROM odd") == [10_000, 10_000]
    assert "locked" not in gateway.log


def test_the_table_may_change_while_the_job_runs(database, gateway, follow):
    database.run("CREATE TABLE t (id bigint)")
    send = follow(database.options(table="t"))
    changes = ["", "ADD nick text", "ADD extra int DEFAULT 7", "DROP nick"]

    for number, change in enumerate(changes):
        database.run(change and f"ALTER TABLE t {change}")
        send(*people((2 * number, "a"), (2 * number + 1, "b")))
        database.wait_for_count("t", 2 * number + 2)
        if change == "ADD nick text":
            assert database.run("SELECT nick FROM t ORDER BY id") == [["NULL"], ["NULL"], ["a"], ["b"]]

    assert gateway.log.count("column nick is not in the table") == 1
    assert gateway.log.count("column extra of the table is not in the rows") == 1
    assert "trying again" not in gateway.log


@pytest.mark.parametrize(("option", "column"), [("unmatched_column", "nick"), ("unmatched_attribute", "extra")])
def test_an_unmatched_column_can_fail_the_job(sqlite, gateway, load, option, column):
    sqlite.run("CREATE TABLE t (id int, extra int)")
    assert load(PEOPLE, people((1, "a")), sqlite.options(table="t", **{option: "fail"})) == 1
    assert re.search(f"column {column} .*, and {option} is fail", gateway.log)


def test_outages_reject_nothing(postgres, gateway, follow):
    role = postgres.name
    postgres.run(f"""CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role};
        CREATE TABLE t (id bigint CHECK (id <> 13), nick text); GRANT ALL ON t TO {role};
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE USING ERRCODE = TG_ARGV[0]; END $$""")
    send = follow(postgres.options(table="t", user_name=role))
    failing = "CREATE TRIGGER failing BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail('{}')"
    read_only = f"ALTER ROLE {role} SET default_transaction_read_only = "
    cut = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'"
    outages = {
        "53100": (failing.format("disk_full"), "DROP TRIGGER failing ON t"),
        "40P01": (failing.format("deadlock_detected"), "DROP TRIGGER failing ON t"),
        "25006": (f"{read_only} on; {cut}", f"{read_only} off"),
        "42501": (f"REVOKE INSERT ON t FROM {role}", f"GRANT INSERT ON t TO {role}"),
    }

    for number, (state, (harm, cure)) in enumerate(outages.items()):
        postgres.run(harm)
        send(*people((number, "a")))
        gateway.wait_for_log(f"SQLSTATE {state}.*trying again")
        postgres.run(cure)
        postgres.wait_for_count("t", number + 1)
    send(*people((13, "a"), (4, "a")))
    postgres.wait_for_count("t", 5)

    assert postgres.numbers("SELECT id FROM t ORDER BY id") == [0, 1, 2, 3, 4]
    assert rejected(gateway) == [13]


def test_a_revoked_permission_is_an_outage_through_odbc_too(mariadb, gateway, follow):
    user = mariadb.name
    mariadb.run(f"""CREATE TABLE t (id bigint, nick text); CREATE USER {user} IDENTIFIED BY 'p;}}w';
        GRANT CREATE, SELECT, UPDATE, INSERT ON {user}.* TO {user}; REVOKE INSERT ON {user}.* FROM {user}""")
    send = follow(mariadb.options(table="t", user_name=user, password="p;}w"))

    send(*people((1, "a")))
    gateway.wait_for_log("INSERT command denied.*trying again")
    mariadb.run(f"GRANT INSERT ON {user}.* TO {user}")

    mariadb.wait_for_count("t", 1)
    assert not gateway.rejects()
    assert "p;}" not in gateway.log


@pytest.mark.parametrize(("options", "mode"), [({}, "wal"), ({"write_ahead_log": False}, "delete")])
def test_a_sqlite_file_changes_its_journal_mode_only_with_notice(sqlite, gateway, load, options, mode):
    sqlite.run("CREATE TABLE t (id int, nick text)")

    assert load(PEOPLE, people((1, "a")), sqlite.options(table="t", **options)) == 0

    assert sqlite.run("PRAGMA journal_mode; SELECT id FROM t") == [[mode], ["1"]]
    assert ("to write-ahead logging" in gateway.log) == (mode == "wal")


def test_a_locked_sqlite_file_is_an_outage(sqlite, gateway, follow, closing):
    send = follow(sqlite.options(auto_create=True))
    send(*people((1, "a")))
    sqlite.wait_for_count("main", 1)
    other = closing(Session(sqlite))
    other.run("BEGIN IMMEDIATE")

    send(*people((2, "a")))
    gateway.wait_for_log("database is locked; trying again")
    other.run("COMMIT")

    sqlite.wait_for_count("main", 2)
    assert not gateway.rejects()


def test_nothing_is_committed_until_its_reject_is_durable(sqlite, gateway, follow, tmp_path):
    sqlite.run("CREATE TABLE t (id int CHECK (id <> 13), nick text)")
    (blocked := tmp_path / "rejects.jsonl").mkdir()
    send = follow(sqlite.options(table="t"), reject_file_path=blocked)

    send(*people((13, "a"), (1, "a")))
    gateway.wait_for_log("cannot write the reject file")
    assert sqlite.numbers("SELECT id FROM t") == []
    blocked.rmdir()

    sqlite.wait_for_count("t", 1)
    assert json.loads(blocked.read_text())["row"]["id"] == 13


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_a_commit_whose_reply_is_lost_is_looked_up(request, server, gateway, closing, follow):
    database = request.getfixturevalue(server)
    proxy = closing(SqlProxy(database.address))
    send = follow(database.options(proxy.address, auto_create=True))
    send(*people((1, "a")))
    database.wait_for_count("main", 1)

    lost = proxy.drop_reply(Request.END_TXN)
    send(*people((2, "a")))
    lost.wait()
    send(*people((3, "a")))
    database.wait_for_count("main", 3)

    assert gateway.stop() == 0
    assert database.numbers("SELECT id FROM main ORDER BY id") == [1, 2, 3]
    assert "trying again" in gateway.log


def test_a_stale_writer_is_fenced(database, new_gateway, kafka):
    topic, stale, fresh = kafka.topic(), new_gateway(), new_gateway()
    for gateway in (stale, fresh):
        gateway.configure_job(topic.options(schema=PEOPLE), {"out": database.options(auto_create=True)})
    topic.produce(people((1, "a")))
    stale.prepare_for_sigstop()
    stale.start()
    stale.wait_for_status(lambda job: job["outputs"][0]["delivered"])  # SQLite shows a commit before it unlocks.

    stale.signal(signal.SIGSTOP)
    topic.produce(people((2, "a")))
    fresh.start()
    database.wait_for_count("main", 2)
    stale.signal(signal.SIGCONT)

    assert stale.wait() == 1
    assert "fenced" in stale.log
    assert database.numbers("SELECT id FROM main ORDER BY id") == [1, 2]


@pytest.mark.parametrize(
    ("server", "column", "kind", "kept", "changed"),
    [
        ("postgres", "money", "decimal", "1.25", "1.005"),
        ("postgres", "name", "rstring", "n" * 63, "é" * 32),
        ("postgres", '"char"', "rstring", "a", "ab"),
        ("postgres", "cents", "decimal", "1.25", "1.005"),
        ("postgres", "real", "float64", 0.5, 0.1 + 0.2),
        ("postgres", "numeric(5,2)[]", "list<decimal>", ["1.25"], ["1.005"]),
        ("mariadb", "float", "float64", 0.5, 0.1 + 0.2),
        ("mariadb", "double(7,2)", "float64", 1.15, 1.005),
        ("mariadb", "float(7,2)", "float32", 1.15, 1.005),
        ("mariadb", "char(4)", "rstring", " a", "a "),
        ("mariadb", "binary(2)", "blob", "YWI=", "YQ=="),
        ("mariadb", "enum('a','7')", "rstring", "7", "1"),
        ("mariadb", "year", "int32", 2024, 24),
        ("mariadb", "tinytext", "rstring", "é" * 127, "é" * 127 + "  "),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_column_of_an_unusual_type_changes_no_value(
    request, server, new_gateway, load, gateway, column, kind, kept, changed
):
    database = request.getfixturevalue(server)
    database.run("CREATE DOMAIN cents AS numeric(5,2)" if column == "cents" else "")
    database.run(f"CREATE TABLE t (id int, v {column})")
    schema, rows = f"tuple<int32 id, {kind} v>", [{"id": 1, "v": kept}, {"id": 2, "v": changed}]

    assert load(schema, rows, database.options(table="t")) == 0

    assert database.numbers("SELECT id FROM t") == [1]
    assert rejected(gateway) == [2]
    back = new_gateway()
    back.configure_job(
        database.options(query="SELECT * FROM t", schema=schema), {"out": {"type": "file", "path": "back"}}
    )
    assert back.run() == 0
    assert json.loads((back.folder / "back").read_text()) == rows[0]


PLAIN_TABLE = "CREATE TABLE t (id bigint, nick text);"
POSTGRES_TRIGGER = f"""{PLAIN_TABLE}
    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {{}}; RETURN NEW; END $$;
    CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 13) EXECUTE FUNCTION f()"""


@pytest.mark.parametrize(
    ("server", "table"),
    [
        ("postgres", POSTGRES_TRIGGER.format("ASSERT false")),
        ("postgres", POSTGRES_TRIGGER.format("SELECT 1 INTO STRICT NEW.id WHERE false")),
        ("postgres", POSTGRES_TRIGGER.format("RAISE USING ERRCODE = 'U0042'")),
        ("mariadb", "CREATE TABLE t (id bigint, nick text) PARTITION BY LIST (id) (PARTITION p VALUES IN (1, 2))"),
        (
            "mariadb",
            f"""{PLAIN_TABLE}\nDELIMITER //
            CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW IF NEW.id = 13 THEN SIGNAL SQLSTATE '99001'; END IF""",
        ),
    ],
    ids=["assert", "strict", "own_state", "no_partition", "own_signal"],
)
def test_a_refusal_outside_the_usual_classes_does_not_stall_the_job(request, server, gateway, load, table):
    database = request.getfixturevalue(server)
    database.run(table)

    assert load(PEOPLE, people((1, "a"), (13, "a"), (2, "a")), database.options(table="t")) == 0

    assert database.numbers("SELECT id FROM t ORDER BY id") == [1, 2]
    assert rejected(gateway) == [13]


def test_a_bad_byte_is_found_wherever_it_stands_in_text(postgres, gateway):
    texts = [b"a" * before + bad + b"a" * (17 - before) for before in range(18) for bad in (b"\0", b"\x80", b"\xff")]
    (gateway.folder / "lines").write_bytes(b"\n".join([*texts, b"\x01\x7f" * 9, b""]))
    source = {"type": "file", "path": "lines", "format": "line", "schema": "tuple<rstring line>"}
    gateway.configure_job(source, {"out": postgres.options(auto_create=True)})

    assert gateway.run() == 0

    assert postgres.run("SELECT line FROM main") == [["\x01\x7f" * 9]]
    assert [reject["column"] for reject in gateway.rejects()] == ["line"] * len(texts)


def test_a_copy_is_not_left_open_for_a_statement_timeout_to_end(postgres, gateway, load):
    postgres.run("CREATE TABLE t (id bigint, nick text); CREATE TABLE held (LIKE t)")
    activity = f"SELECT state FROM pg_stat_activity WHERE datname = '{postgres.name}' AND query LIKE 'COPY \"t\"%'"
    rows = people(*((number, "a" * 1000) for number in range(5000)))
    with contextlib.closing(Session(postgres)) as holder, ThreadPoolExecutor() as pool:
        holder.run("BEGIN; LOCK held IN SHARE MODE")
        outputs = postgres.options(table="t"), postgres.options(table="held")
        run = pool.submit(load, PEOPLE, rows, *outputs, mark_end_of_wave="end_of_input")

        wait_until(lambda: postgres.run(activity) == [["idle in transaction"]], "the COPY to end")
        holder.run("COMMIT")

        assert run.result() == 0
    assert postgres.numbers("SELECT count(*) FROM t") == [len(rows)]


def test_a_value_for_a_generated_column_fails_the_job(database, gateway, load):
    database.run("CREATE TABLE t (id bigint, nick varchar(9) GENERATED ALWAYS AS ('x') STORED)")

    assert load(PEOPLE, people((1, "a")), database.options(table="t")) == 1

    assert "generated column" in gateway.log
    assert not gateway.rejects()


def test_a_sequence_that_has_run_out_is_an_outage(postgres, gateway, follow):
    postgres.run("""CREATE SEQUENCE s MAXVALUE 2 START 2; SELECT nextval('s');
        CREATE TABLE t (id bigint, nick text, n int DEFAULT nextval('s'))""")
    follow(postgres.options(table="t"))(*people((1, "a")))

    gateway.wait_for_log("SQLSTATE 2200H")
    postgres.run("ALTER SEQUENCE s NO MAXVALUE")

    assert not gateway.rejects()
    postgres.wait_for_count("t", 1)


def test_a_commit_is_durable_where_the_server_would_answer_early(postgres, gateway, load):
    postgres.run(f"""ALTER DATABASE {postgres.name} SET synchronous_commit = off;
        CREATE TABLE t (id bigint, nick text, setting text DEFAULT current_setting('synchronous_commit'))""")

    assert load(PEOPLE, people((1, "a")), postgres.options(table="t")) == 0

    assert postgres.run("SELECT setting FROM t") == [["local"]]
