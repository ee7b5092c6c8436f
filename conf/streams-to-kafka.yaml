# Tuples from a Streams application to a Kafka topic, as JSON. Each window becomes visible whole and once.
#
# The application ends in:
#   () as Out = TCPSink(Trades) {
#       param role: server; port: 7001u; format: bin; writePunctuations: true;
#   }
jobs:
  trades:
    source:
      type: streams
      host: localhost
      port: 7001
      schema: tuple<int64 id, timestamp ts, rstring symbol, float64 price, rstring note>
      data_receive_timeout: 60
    mark_end_of_wave: window_punctuations
    outputs:
      topic:
        type: kafka
        brokers: localhost:9092
        topic: trades
        key: symbol
