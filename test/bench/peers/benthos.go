// Benthos's engine, which has no Kafka client of its own, with franz-go as an input and an output.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

type topic struct{ client *kgo.Client }

func open(config *service.ParsedConfig, use func(string) kgo.Opt) (topic, error) {
	broker, _ := config.FieldString("broker")
	name, _ := config.FieldString("topic")
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), use(name), kgo.ProducerBatchCompression(kgo.NoCompression()))
	return topic{client}, err
}

func (topic) Connect(context.Context) error { return nil }

func (t topic) Close(context.Context) error {
	t.client.Close()
	return nil
}

func (t topic) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	records := make([]*kgo.Record, len(batch))
	for i, message := range batch {
		value, err := message.AsBytes()
		if err != nil {
			return err
		}
		records[i] = kgo.SliceRecord(value)
	}
	return t.client.ProduceSync(ctx, records...).FirstErr()
}

func (t topic) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	var batch service.MessageBatch
	fetches := t.client.PollRecords(ctx, 5000)
	fetches.EachRecord(func(record *kgo.Record) { batch = append(batch, service.NewMessage(record.Value)) })
	return batch, func(context.Context, error) error { return nil }, fetches.Err()
}

func main() {
	fields := service.NewConfigSpec().Fields(service.NewStringField("broker"), service.NewStringField("topic"))
	service.MustRegisterBatchInput("kafka", fields,
		func(config *service.ParsedConfig, _ *service.Resources) (service.BatchInput, error) {
			return open(config, func(name string) kgo.Opt { return kgo.ConsumeTopics(name) })
		})
	service.MustRegisterBatchOutput("kafka", fields,
		func(config *service.ParsedConfig, _ *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			output, err := open(config, func(name string) kgo.Opt { return kgo.DefaultProduceTopic(name) })
			return output, service.BatchPolicy{}, 8, err
		})
	service.RunCLI(context.Background())
}
