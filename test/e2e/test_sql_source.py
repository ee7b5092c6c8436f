"""Queries as sources. The rows land in a local file, unless a test needs more."""

import base64
import hashlib
import json
import os
import random
import signal

import pytest

from support.databases import PostgresDatabase, Session
from support.gateway import SANITIZED
from support.proxy import SqlProxy
from support.waiting import wait_until

TO_FILE = {"out": {"type": "file", "path": "out.jsonl"}}
MIB = 1 << 20
# `make sql-memory` sets ten million.
MANY_ROWS = int(os.environ.get("SQL_MEMORY_ROWS", "100000"))


def landed(gateway):
    file = gateway.folder / "out.jsonl"
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []


def wait_for_ids(gateway, count):
    wait_until(lambda: len(landed(gateway)) >= count or not gateway.is_running(), f"{count} rows")
    return [row["id"] for row in landed(gateway)]


def polling(database, through=None, **more):
    options = {"query": "SELECT * FROM t;", "id_field": "id", "poll_interval": "20ms", "poll_lag": 0, **more}
    return database.options(through, **options)


def wait_for_poller_to_wait(postgres):
    (now,) = postgres.run("SELECT now()")[0]
    waiting = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{postgres.name}' AND query_start > '{now}'"
    wait_until(lambda: postgres.run(f"{waiting} AND query LIKE 'SELECT string_agg%'"), "the poller to wait")


def test_the_columns_give_the_schema(database, gateway):
    moment = "datetime(6)" if database.kind == "mariadb" else "timestamp" if database.kind == "postgres" else "datetime"
    database.run(f"""CREATE TABLE t (id bigint, "a b" text, price decimal(6,2), ratio double precision, at {moment});
        INSERT INTO t VALUES (2, NULL, NULL, NULL, NULL), (1, 'é', 1.25, 0.1, '2024-03-01 13:05:09.25')""")
    gateway.configure_job(database.options(query="SELECT t.*, id + 1 AS next FROM t -- all", id_field="id"), TO_FILE)

    assert gateway.run() == 0

    assert landed(gateway) == [
        {"id": 1, "a b": "é", "price": "1.25", "ratio": 0.1, "at": "2024-03-01T13:05:09.25", "next": 2},
        {"id": 2, "a b": None, "price": None, "ratio": None, "at": None, "next": 3},
    ]
    assert "the query gives tuple<int64 id" in gateway.command("check", gateway.config, "--connect").stdout


def test_decimals_keep_their_digits_from_table_to_kafka_to_table(postgres, new_gateway, kafka):
    numbers = ["0.123456789012345678", "1234567890123456789012.5", "0.00", "-10000.000100", "1" + "0" * 60, "NaN"]
    values = ",".join(f"({place}, '{number}')" for place, number in enumerate(numbers))
    postgres.run(f"CREATE TABLE t (id int, n numeric); CREATE TABLE u (LIKE t); INSERT INTO t VALUES {values}")
    topic, there, back = kafka.topic(), new_gateway(), new_gateway()
    there.configure_job(postgres.options(query="SELECT * FROM t", id_field="id"), {"out": topic.options()})
    source = topic.options(schema="tuple<int32 id, decimal n>", stop_at_end=True)
    back.configure_job(source, {"out": postgres.options(table="u")})

    assert there.run() == 0
    topic.wait_for_rows(len(numbers))
    assert back.run() == 0

    assert postgres.run("SELECT n FROM u ORDER BY id") == [[number] for number in numbers]


def test_a_value_with_no_exact_form_is_a_reject_with_its_id(postgres, gateway):
    postgres.run(f"""CREATE TABLE t (id int, at date, n numeric, span interval, a text[]); INSERT INTO t VALUES
        (1, 'infinity', 1, NULL, NULL), (2, NULL, {"1" * 39}, NULL, NULL), (3, NULL, NULL, '1 day', '{{a,NULL}}')""")
    gateway.configure_job(postgres.options(query="SELECT * FROM t", id_field="id"), TO_FILE, select=["span", "a"])

    assert gateway.run() == 0

    assert landed(gateway) == [{"span": "1 day", "a": ["a", None]}]
    assert [(reject["id"], reject["column"]) for reject in gateway.rejects()] == [(1, "at"), (2, "n")]


def test_a_second_run_reads_on_from_the_last_id_whatever_its_text(database, gateway):
    names = ["'a''; --'", "'b\\\\''?'", "'c$1'"]
    database.run("CREATE TABLE t (id varchar(20))")
    gateway.configure_job(database.options(query="SELECT * FROM t", id_field="id"), TO_FILE)

    for name in names:
        database.run(f"INSERT INTO t VALUES ({name})")
        assert gateway.run() == 0

    assert [[row["id"]] for row in landed(gateway)] == database.run("SELECT id FROM t ORDER BY id")


def test_reset_to_latest_skips_what_is_there(sqlite, gateway):
    sqlite.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2)")
    gateway.configure_job(sqlite.options(query="SELECT * FROM t", id_field="id"), TO_FILE)

    assert gateway.command("reset", gateway.config, "main", "--to", "latest").returncode == 0
    sqlite.run("INSERT INTO t VALUES (3)")

    assert gateway.run() == 0
    assert landed(gateway) == [{"id": 3}]


def test_a_query_without_ids_is_read_whole_and_in_its_order_by_each_run(database, gateway):
    database.run(f"CREATE TABLE t AS SELECT n AS id FROM {database.series(200)}")
    gateway.configure_job(database.options(query="SELECT * FROM t ORDER BY id DESC"), TO_FILE)

    assert gateway.run() == 0
    assert gateway.run() == 0

    assert [row["id"] for row in landed(gateway)] == [*range(200, 0, -1)] * 2


def test_a_query_without_ids_that_fails_midway_delivers_nothing(postgres, gateway):
    gateway.configure_job(
        postgres.options(query=f"SELECT 1 / (50000 - n) AS id FROM {postgres.series(60000)}"), TO_FILE
    )

    assert gateway.run() == 1

    assert "division by zero" in gateway.log
    assert landed(gateway) == []


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("SELECT 1 AS id UNION ALL SELECT 1", 'two rows have the id "1"'),
        ("SELECT 1 AS id UNION ALL SELECT NULL", "id cannot be its position: it is null"),
        ("SELECT 1 AS other", "id_field: the query has no column id"),
        ("SELECT * FROM absent", "absent"),
    ],
)
def test_a_query_that_cannot_give_positions_fails_the_job(database, gateway, query, complaint):
    database.run("CREATE TABLE t (id int)")
    gateway.configure_job(polling(database, query=query), TO_FILE)

    assert gateway.run() == 1
    assert complaint in gateway.log


def test_a_position_keeps_every_digit_of_a_time_and_tells_equal_times_apart(database, gateway):
    moment = "datetime(6)" if database.kind == "mariadb" else "timestamp"
    database.run(f"""CREATE TABLE t (at {moment}, id int);
        INSERT INTO t SELECT '2024-03-01 05:00:02.856665', n FROM {database.series(25)}""")
    source = polling(database, id_field=["at", "id"])
    gateway.configure_job(source, TO_FILE, mark_end_of_wave="record_count", record_count=10)
    gateway.start()
    wait_for_ids(gateway, 20)
    gateway.kill()

    gateway.start()
    database.run(f"INSERT INTO t SELECT '2024-03-01 05:00:02.856666', n - 5 FROM {database.series(5)}")

    assert wait_for_ids(gateway, 30) == [*range(1, 26), *range(-4, 1)]


@pytest.mark.parametrize(
    ("opening", "closing_words"),
    [
        ("BEGIN; INSERT INTO t VALUES (100)", "COMMIT"),
        ("BEGIN; SELECT 1", "INSERT INTO t VALUES (100); COMMIT"),
        ("BEGIN; INSERT INTO t VALUES (100); PREPARE TRANSACTION 'late'", "COMMIT PREPARED 'late'"),
    ],
    ids=["written", "begun", "prepared"],
)
def test_postgres_does_not_skip_a_row_that_commits_late(postgres, gateway, closing, opening, closing_words):
    postgres.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    gateway.configure_job(polling(postgres), TO_FILE)
    gateway.start()
    wait_for_ids(gateway, 1)
    late = closing(Session(postgres))
    late.run(opening)

    postgres.run("INSERT INTO t VALUES (101)")
    wait_for_poller_to_wait(postgres)
    late.run(closing_words)

    assert wait_for_ids(gateway, 3) == [1, 100, 101]


def test_a_single_run_on_postgres_waits_for_writers_but_not_for_readers(postgres, gateway, closing):
    postgres.run("CREATE TABLE t (id serial)")
    late, idle = closing(Session(postgres)), closing(Session(postgres))
    late.run("BEGIN; SELECT nextval('t_id_seq')")
    idle.run("BEGIN; SELECT * FROM t")
    postgres.run("INSERT INTO t DEFAULT VALUES")
    gateway.configure_job(postgres.options(query="SELECT * FROM t", id_field="id"), TO_FILE)

    gateway.start()
    wait_for_poller_to_wait(postgres)
    late.run("INSERT INTO t VALUES (1); COMMIT")

    assert gateway.wait() == 0
    assert landed(gateway) == [{"id": 1}, {"id": 2}]


def test_through_odbc_a_late_row_is_safe_for_poll_lag(mariadb, gateway, closing):
    mariadb.run("CREATE TABLE t (id int); INSERT INTO t VALUES (101)")
    late = closing(Session(mariadb))
    late.run("BEGIN; INSERT INTO t VALUES (100)")
    gateway.configure_job(polling(mariadb, poll_lag="4s"), TO_FILE)
    assert "commits more than 4 s (poll_lag) after" in gateway.command("check", gateway.config).stdout

    gateway.start()
    polled = f"SELECT id FROM information_schema.processlist WHERE db = '{mariadb.name}' AND query_id > 0"
    wait_until(lambda: len(mariadb.run(polled)) > 2, "the poller to connect")
    late.run("COMMIT")

    assert wait_for_ids(gateway, 2) == [100, 101]


def test_a_poller_follows_new_columns(database, gateway):
    database.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    gateway.configure_job(polling(database), TO_FILE)
    gateway.start()
    wait_for_ids(gateway, 1)

    database.run("ALTER TABLE t ADD note text; INSERT INTO t VALUES (2, 'new')")

    wait_for_ids(gateway, 2)
    assert landed(gateway)[0] == {"id": 1}
    assert landed(gateway)[1] == {"id": 2, "note": "new"}


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_a_silent_connection_meets_its_deadline(request, server, gateway, closing):
    database = request.getfixturevalue(server)
    database.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    proxy = closing(SqlProxy(database.address))
    gateway.configure_job(polling(database, proxy.address, timeout="1s"), TO_FILE)
    gateway.start()
    wait_for_ids(gateway, 1)

    proxy.stall()
    gateway.wait_for_log(r"no answer for 1 s \(timeout\); trying again")
    gateway.wait_for_status(lambda job: job["source"]["details"]["poll_age_seconds"] >= 1)
    database.run("INSERT INTO t VALUES (2)")
    proxy.resume()

    assert wait_for_ids(gateway, 2) == [1, 2]


@pytest.mark.parametrize("ids", [{"id_field": "id"}, {}], ids=["with_ids", "without_ids"])
def test_a_large_result_streams_from_table_to_table_in_bounded_memory(database, gateway, ids):
    """The small version makes up in width what it lacks in rows."""
    filler = "x" * max(10, 70_000_000 // MANY_ROWS)
    database.run(f"CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t SELECT n FROM {database.series(MANY_ROWS)}")
    source = database.options(query=f"SELECT id, '{filler}' AS filler FROM t", **ids)
    select = {"select": ["id"]} if MANY_ROWS < 1_000_000 else {}
    gateway.configure_job(source, {"out": database.options(auto_create=True, **select)})

    gateway.start()
    assert gateway.wait(timeout=900) == 0

    print(f"{database.kind}, peak memory: {gateway.peak_memory() / MIB:.1f} MiB")
    assert database.run("SELECT count(*), sum(id) FROM main") == [[str(MANY_ROWS), str(sum(range(MANY_ROWS + 1)))]]
    assert SANITIZED or gateway.peak_memory() < 64 * MIB


@pytest.fixture
def documents(sqlite, tmp_path):
    """documents(*names) makes a table that names those files, and returns a source for it."""
    (tmp_path / "in").mkdir()

    def make(*names, **more):
        values = ",".join(f"({place}, {f'{name!r}' if name else 'NULL'})" for place, name in enumerate(names))
        sqlite.run(f"CREATE TABLE t (id int, path text); INSERT INTO t VALUES {values}")
        content = {"include_content": True, "content_field": "path", "input_directory": tmp_path / "in"}
        return sqlite.options(query="SELECT * FROM t", id_field="id", **{**content, **more})

    return make


def test_content_comes_only_from_the_input_directory(gateway, documents, tmp_path):
    (tmp_path / "in/a").write_bytes(b"\0\xff")
    (tmp_path / "in/large").write_bytes(bytes(2000))
    (tmp_path / "inside").write_text("private")
    (tmp_path / "in/link").symlink_to("../inside")
    names = ["a", None, "../inside", str(tmp_path / "inside"), "link", "absent", ".", "large"]
    gateway.configure_job(documents(*names, max_tuple_size="1KiB"), TO_FILE)

    assert gateway.run() == 0

    assert [row["content"] for row in landed(gateway)] == [base64.b64encode(b"\0\xff").decode(), None]
    reasons = ["leaves input_directory"] * 3 + ["No such file", "is not a file", "past max_tuple_size"]
    for reject, reason in zip(gateway.rejects(), reasons, strict=True):
        assert reason in reject["reason"]


def test_without_include_content_only_the_metadata_moves(gateway, documents):
    gateway.configure_job(documents("absent", include_content=False), TO_FILE)

    assert gateway.run() == 0
    assert landed(gateway) == [{"id": 0, "path": "absent"}]


def test_large_content_arrives_whole_through_odbc(mariadb, gateway, documents, tmp_path):
    content = random.Random(1).randbytes(3 * MIB)
    (tmp_path / "in/large").write_bytes(content)
    (tmp_path / "in/small").write_bytes(b"a")
    gateway.configure_job(documents("small", "large", None, "large"), {"out": mariadb.options(auto_create=True)})

    assert gateway.run() == 0

    large, small = ([hashlib.md5(file).hexdigest()] for file in (content, b"a"))
    assert mariadb.run("SELECT md5(content) FROM main ORDER BY id") == [small, large, ["NULL"], large]


def test_large_content_is_staged_until_it_is_committed(postgres, gateway, documents, tmp_path):
    (tmp_path / "in/large").write_bytes(b"z" * 15 * MIB)
    postgres.run("""CREATE TABLE docs (id int, path text, body bytea);
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER failing BEFORE INSERT ON docs FOR EACH ROW WHEN (NEW.id = 3) EXECUTE FUNCTION fail()""")
    source = documents(*["large"] * 4, output_directory=tmp_path / "staging")
    output = postgres.options(table="docs", binary_column="body")
    gateway.configure_job(source, {"out": output})
    gateway.start()

    gateway.wait_for_log("SQLSTATE 53100")
    (tmp_path / "in/large").unlink()
    postgres.run("DROP TRIGGER failing ON docs")

    assert gateway.wait() == 0
    assert postgres.numbers("SELECT length(body) FROM docs") == [15 * MIB] * 4
    assert not list((tmp_path / "staging").glob("*/*"))
    assert SANITIZED or gateway.peak_memory() < 64 * MIB


@pytest.mark.parametrize(
    "query",
    [None, "SELECT * FROM t WHERE id = '${DOC_ID}'", "SELECT * FROM t WHERE id = ${DOC_ID} AND id >= ${DOC_ID};"],
    ids=["default", "quoted", "bare"],
)
def test_failed_id_fetches_rejected_rows_again_for_the_output_that_refused_them(database, gateway, query):
    database.run("""CREATE TABLE t (id varchar(20), n int); CREATE TABLE strict (id text, n int CHECK (n > 0));
        INSERT INTO t VALUES ('good', 1), ('x'' OR ''1''=''1', -1), ('still bad', -1), ('gone', -1)""")
    source = database.options(query="SELECT * FROM t", id_field="id", **({"failed_id_query": query} if query else {}))
    outputs = {"strict": database.options(table="strict"), **TO_FILE}
    gateway.configure_job(source, outputs)
    assert gateway.run() == 0
    database.run("""UPDATE t SET n = 2 WHERE id LIKE 'x%'; DELETE FROM t WHERE id = 'gone';
        INSERT INTO t VALUES ('zebra', 3)""")

    gateway.configure_job({**source, "processor": "failed_id"}, outputs)
    assert gateway.run() == 0
    assert gateway.run() == 0

    assert database.run("SELECT * FROM strict ORDER BY n") == [["good", "1"], ["x' OR '1'='1", "2"]]
    assert len(landed(gateway)) == 4
    listed = map(json.loads, gateway.command("rejects", "list", gateway.config, "main", "--json").stdout.splitlines())
    assert sorted(reject["id"] for reject in listed if not reject["replayed"]) == ["gone", "still bad"]

    gateway.configure_job(source, outputs)
    assert gateway.run() == 0
    assert database.numbers("SELECT n FROM strict ORDER BY n") == [1, 2, 3]


def test_failed_id_fetches_content_that_has_arrived_since(gateway, documents, tmp_path):
    source = documents("late", failed_id_query="SELECT * FROM t WHERE id + 0 = ${DOC_ID}")
    gateway.configure_job(source, TO_FILE)
    assert gateway.run() == 0
    (tmp_path / "in/late").write_text("abc")

    gateway.configure_job({**source, "processor": "failed_id"}, TO_FILE)

    assert gateway.run() == 0
    assert landed(gateway) == [{"id": 0, "path": "late", "content": "YWJj"}]


def test_a_repeated_id_is_not_passed_over_by_a_later_run(database, gateway):
    database.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    gateway.configure_job(database.options(query="SELECT * FROM t", id_field="id"), TO_FILE)
    assert gateway.run() == 0

    database.run("INSERT INTO t VALUES (1), (2)")

    assert gateway.run() == 1
    assert 'two rows have the id "1"' in gateway.log


def test_ids_that_the_collation_takes_for_one_are_not_lost_between_pages(mariadb, gateway):
    mariadb.run("CREATE TABLE t (id varchar(9)); INSERT INTO t VALUES ('a'), ('A'), ('b')")
    gateway.configure_job(mariadb.options(query="SELECT * FROM t", id_field="id", fetch_size=1), TO_FILE)

    assert gateway.run() == 1
    assert "two rows have the id" in gateway.log


@pytest.mark.parametrize(
    ("column", "ids"),
    [
        ("bigint", [2**62, 2**62 + 1, 2**62 + 2]),
        ("bigint unsigned", [2**64 - 3, 2**64 - 2, 2**64 - 1]),
        ("decimal(30,0)", [10**28, 10**28 + 1, 10**28 + 2]),
        ("float", [0.1, 0.7, 1.2345678]),
        ("time(6)", ["'01:00:00.000001'", "'01:00:00.000002'", "'01:00:00.000003'"]),
        ("varbinary(4)", ["x'00'", "x'0000'", "x'ff'"]),
        ("char(2)", ["'z'", "'1'", "'a'"]),
        ("uuid", [f"'{a}0000000-0000-1000-8000-00000000000{b}'" for a, b in ("31", "22", "13")]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pages_meet_exactly_whatever_the_type_of_the_id(mariadb, gateway, column, ids):
    values = ",".join(f"({value}, {place})" for place, value in enumerate(ids))
    mariadb.run(f"CREATE TABLE t (id {column}, n int); INSERT INTO t VALUES {values}")
    gateway.configure_job(
        mariadb.options(query="SELECT * FROM t", id_field="id", fetch_size=1, internal_queue_size=1), TO_FILE
    )

    assert gateway.run() == 0
    assert sorted(row["n"] for row in landed(gateway)) == [0, 1, 2]


def test_an_enum_cannot_be_an_id(mariadb, gateway):
    mariadb.run("CREATE TABLE t (kind enum('z', 'a'), id int); INSERT INTO t VALUES ('z', 1), ('a', 1)")
    gateway.configure_job(mariadb.options(query="SELECT * FROM t", id_field=["kind", "id"], fetch_size=1), TO_FILE)

    assert gateway.run() == 1
    assert "sorted by number but compared as text" in gateway.log


def test_another_address_or_query_does_not_start_over_unasked(postgres, gateway, closing):
    def run(through=None, query="SELECT * FROM t", **more):
        gateway.configure_job(postgres.options(through, query=query, id_field="id", **more), TO_FILE)
        return gateway.run()

    postgres.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    assert run(query="SELECT * FROM mistyped") == 1
    assert run() == 0
    postgres.run("INSERT INTO t VALUES (2)")
    moved = closing(SqlProxy(postgres.address)).address

    assert run(query="SELECT * FROM t WHERE id > 0") == 1
    assert run(moved) == 1
    assert run(moved, identity=gateway.wait_for_log("`identity: (.*?)`")[1]) == 0
    assert [row["id"] for row in landed(gateway)] == [1, 2]

    assert run(moved) == 1
    assert gateway.command("reset", gateway.config, "main", "--to", "earliest").returncode == 0
    assert run(moved) == 0
    assert [row["id"] for row in landed(gateway)] == [1, 2, 1, 2]


def test_a_transaction_is_still_awaited_once_it_is_prepared(postgres, gateway, closing):
    postgres.run("CREATE TABLE t (id int); INSERT INTO t VALUES (101)")
    late = closing(Session(postgres))
    late.run("BEGIN; SELECT 1")
    gateway.configure_job(polling(postgres), TO_FILE)
    gateway.prepare_for_sigstop()
    gateway.start()
    wait_for_poller_to_wait(postgres)

    gateway.signal(signal.SIGSTOP)
    late.run("INSERT INTO t VALUES (100); PREPARE TRANSACTION 'later'")
    gateway.signal(signal.SIGCONT)
    try:
        for _ in range(2):
            wait_for_poller_to_wait(postgres)
    finally:
        late.run("COMMIT PREPARED 'later'")

    assert wait_for_ids(gateway, 2) == [100, 101]


def test_polling_a_standby_needs_poll_lag(private_postgres, gateway):
    database = PostgresDatabase(private_postgres.address)
    database.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1); CHECKPOINT")
    private_postgres.kill()
    (private_postgres.home / "data/standby.signal").touch()
    private_postgres.start()

    gateway.configure_job(polling(database), TO_FILE)
    assert gateway.run() == 1
    assert "a standby cannot see" in gateway.log

    gateway.configure_job(polling(database, poll_lag="50ms"), TO_FILE)
    gateway.start()
    assert wait_for_ids(gateway, 1) == [1]


@pytest.mark.parametrize(
    ("server", "column", "value"),
    [
        ("postgres", "time", "'24:00:00'"),
        ("postgres", "int[]", "'[0:1]={1,2}'"),
        ("mariadb", "date", "'0000-00-00'"),
        ("mariadb", "datetime", "'0000-00-00 00:00:00'"),
        ("mariadb", "date", "'2024-00-00'"),
        ("mariadb", "time", "'-01:00:00'"),
        ("mariadb", "time", "'100:00:00'"),
    ],
)
def test_a_value_outside_its_type_is_a_reject(request, server, gateway, column, value):
    database = request.getfixturevalue(server)
    database.run(f"CREATE TABLE t (id int, v {column}); INSERT INTO t VALUES (1, {value}), (2, NULL)")
    gateway.configure_job(database.options(query="SELECT * FROM t", id_field="id"), TO_FILE)

    assert gateway.run() == 0

    assert landed(gateway) == [{"id": 2, "v": None}]
    assert [reject["id"] for reject in gateway.rejects()] == [1]
