# Sorts readings into good and bad, and stops when more than 50 are bad.
#
#   wavegate run conf/stop-after-bad-rows.yaml   exits with 65; out/bad-readings.csv has the 51 rows
jobs:
  readings:
    source:
      type: file
      path: samples/readings.csv
      format: csv
      schema: tuple<int64 id, optional<float64> celsius>
    abort_after_rejects: 51 # the same limit for rows that cannot be read at all
    outputs:
      bad:
        constraint: IsNull(celsius) Or celsius < -273.15
        abort_after_rows: 51
        type: file
        path: out/bad-readings.csv
        format: csv
      good:
        otherwise: true
        type: file
        path: out/readings.csv
        format: csv
