# JSON messages from a Kafka topic to a Streams application, with a window punctuation after every 1,000 tuples,
# or a second after a window's first if they come slowly.
#
#   wavegate spl conf/kafka-to-streams.yaml   prints the TCPSource that the application starts with
jobs:
  trades_in:
    source:
      type: kafka
      brokers: localhost:9092
      topic: trades
      schema: &trade tuple<int64 id, timestamp ts, rstring symbol, float64 price, rstring note>
      start: earliest
    mark_end_of_wave: record_count
    record_count: 1000
    max_delay: 1s
    outputs:
      application:
        type: streams
        host: localhost
        port: 7002
        schema: *trade
        send_window_punctuations: true
