# Tuples from a Streams application to a Kafka topic, as JSON. Each window becomes visible whole and once.
#
#   wavegate spl conf/streams-to-kafka.yaml   prints the TCPSink that the application ends in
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
