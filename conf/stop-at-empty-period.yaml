# Copies contracts from CSV to JSON, and stops at the first whose from-date equals its to-date.
#
#   wavegate run conf/stop-at-empty-period.yaml                exits with 65; out/empty-periods.jsonl has the row
#   wavegate resume conf/stop-at-empty-period.yaml contracts   lets the next run go on after it
jobs:
  contracts:
    source:
      type: file
      path: samples/contracts.csv
      format: csv
      schema: tuple<int64 id, rstring customer, date from_date, date to_date>
    outputs:
      empty_periods:
        constraint: from_date = to_date
        abort_after_rows: 1
        type: file
        path: out/empty-periods.jsonl
      contracts:
        otherwise: true
        type: file
        path: out/contracts.jsonl
