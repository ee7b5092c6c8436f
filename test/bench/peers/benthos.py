"""Benthos as a peer. Its first run builds it, which needs `go` and takes minutes."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from bench.measure import Cost
from bench.peers.servers import time_into_topic, time_out_of_topic
from bench.workload import Workload
from services.downloads import CACHE
from services.ports import HOST
from services.processes import locked, run
from support.kafka import Topic
from support.spl.types import parse_type

MODULES = ["github.com/redpanda-data/benthos/v4/public/service@v4.60.0", "github.com/twmb/franz-go/pkg/kgo@v1.22.3"]
CASTS = {"int32": ".int64()", "int64": ".int64()", "float64": ".number()", "boolean": ".bool()"}


def binary() -> Path:
    folder = CACHE / "benthos-4.60.0"
    with locked(folder):
        if not (folder / "benthos").exists():
            print(f"Building Benthos in {folder}", file=sys.stderr, flush=True)
            shutil.copy(Path(__file__).with_suffix(".go"), folder)
            (folder / "go.mod").write_text("module benthos\n")
            run("go", "get", *MODULES, cwd=folder)
            run("go", "build", "-mod=mod", cwd=folder)
    return folder / "benthos"


def command(workload: Workload, source: dict[str, Any], mapping: str, output: dict[str, Any]) -> list[object]:
    settings, pipeline = workload.folder / "benthos.yaml", {"processors": [{"mapping": mapping}]}
    settings.write_text(
        json.dumps({"http": {"enabled": False}, "input": source, "pipeline": pipeline, "output": output})
    )
    return [binary(), "run", settings]


def kafka(topic: Topic) -> dict[str, Any]:
    return {"kafka": {"broker": topic.address, "topic": topic.name}}


def tcp(port: int) -> dict[str, Any]:
    return {"network": "tcp", "address": f"{HOST}:{port}"}


def csv_to_kafka(workload: Workload, topic: Topic) -> Cost:
    schema = parse_type(workload.shape.schema)
    columns = enumerate(zip(schema.names, schema.members, strict=True))
    lines = [f"root.{name} = $fields.index({place}){CASTS.get(member.kind, '')}" for place, (name, member) in columns]
    mapping = "\n".join(['let fields = content().string().split(",")', *lines])

    def listening(port: int) -> list[object]:
        batched = {"child": {"socket_server": tcp(port)}, "policy": {"count": 5000, "period": "20ms"}}
        return command(workload, {"batched": batched}, mapping, kafka(topic))

    return time_into_topic(listening, workload, topic)


def kafka_to_csv(workload: Workload, topic: Topic) -> Cost:
    names = parse_type(workload.shape.schema).names
    mapping = 'root = "{}".format({})'.format(
        ",".join("%v" for _ in names), ", ".join(f"this.{name}" for name in names)
    )

    def connecting(port: int) -> list[object]:
        output = {"socket": tcp(port), "processors": [{"archive": {"format": "lines"}}]}
        return command(workload, kafka(topic), mapping, output)

    return time_out_of_topic(connecting, workload)
