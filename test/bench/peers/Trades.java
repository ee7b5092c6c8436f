// Kafka Connect connectors of one task, which read and write the trades row on a socket in Streams' `bin` format.

import java.io.*;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.format.*;
import java.util.*;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.sink.*;
import org.apache.kafka.connect.source.*;

import static java.nio.charset.StandardCharsets.UTF_8;

public class Trades {
    static final int TUPLE = 0, WINDOW = 1, BUFFER_SIZE = 1 << 20, LONGEST_ROW = 1024, BATCH = 5000;
    static final DateTimeFormatter NANOSECONDS = new DateTimeFormatterBuilder().appendInstant(9).toFormatter();
    static final Schema TEXT = Schema.STRING_SCHEMA, ROW = SchemaBuilder.struct()
        .field("id", Schema.INT64_SCHEMA).field("ts", TEXT).field("symbol", TEXT)
        .field("price", Schema.FLOAT64_SCHEMA).field("qty", Schema.INT32_SCHEMA).field("buy", Schema.BOOLEAN_SCHEMA)
        .field("venue", TEXT).field("account", TEXT).field("score", Schema.FLOAT64_SCHEMA).field("note", TEXT).build();

    static Socket connect(Map<String, String> settings) throws IOException {
        return new Socket(settings.get("host"), Integer.parseInt(settings.get("port")));
    }

    public static class Source extends SourceConnector {
        Map<String, String> settings;

        public void start(Map<String, String> given) { settings = given; }
        public Class<? extends Task> taskClass() { return Reader.class; }
        public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
        public ConfigDef config() { return new ConfigDef(); }
        public String version() { return "1"; }
        public void stop() {}
    }

    public static class Sink extends SinkConnector {
        Map<String, String> settings;

        public void start(Map<String, String> given) { settings = given; }
        public Class<? extends Task> taskClass() { return Writer.class; }
        public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
        public ConfigDef config() { return new ConfigDef(); }
        public String version() { return "1"; }
        public void stop() {}
    }

    public static class Reader extends SourceTask {
        final ByteBuffer bytes = ByteBuffer.allocate(BUFFER_SIZE).flip();
        Map<String, String> settings;
        Socket socket;
        boolean ended;

        public void start(Map<String, String> given) { settings = given; }
        public String version() { return "1"; }
        public void stop() {}

        public List<SourceRecord> poll() throws InterruptedException {
            if (ended)
                Thread.sleep(50);
            List<SourceRecord> records = new ArrayList<>(BATCH);
            String topic = settings.get("topic");
            while (!ended && records.size() < BATCH) {
                if (bytes.remaining() < LONGEST_ROW)
                    fill();
                int kind = bytes.get();
                if (kind == TUPLE)
                    records.add(new SourceRecord(null, null, topic, ROW, row()));
                ended = kind != TUPLE && kind != WINDOW;
            }
            return records;
        }

        void fill() {
            try {
                socket = socket == null ? connect(settings) : socket;
                int kept = bytes.compact().position();
                bytes.limit(kept + socket.getInputStream().readNBytes(bytes.array(), kept, BUFFER_SIZE - kept)).rewind();
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }

        Struct row() {
            return new Struct(ROW).put("id", bytes.getLong()).put("ts", timestamp()).put("symbol", text())
                .put("price", bytes.getDouble()).put("qty", bytes.getInt()).put("buy", bytes.get() != 0)
                .put("venue", text()).put("account", text()).put("score", bytes.getDouble()).put("note", text());
        }

        String timestamp() {
            Instant time = Instant.ofEpochSecond(bytes.getLong(), bytes.getInt());
            bytes.getInt(); // the machine's id
            return NANOSECONDS.format(time);
        }

        // Every string of a trade is short enough for a size of one byte.
        String text() {
            int size = bytes.get(), start = bytes.position();
            bytes.position(start + size);
            return new String(bytes.array(), start, size, UTF_8);
        }
    }

    public static class Writer extends SinkTask {
        final ByteBuffer bytes = ByteBuffer.allocate(BUFFER_SIZE);
        Map<String, String> settings;
        Socket socket;
        long left;

        public void start(Map<String, String> given) {
            settings = given;
            left = Long.parseLong(given.get("rows"));
        }

        public String version() { return "1"; }
        public void stop() {}

        public void put(Collection<SinkRecord> records) {
            for (SinkRecord record : records) {
                row((Map<?, ?>) record.value());
                if (--left == 0 || bytes.remaining() < LONGEST_ROW)
                    send();
            }
        }

        void send() {
            try {
                socket = socket == null ? connect(settings) : socket;
                socket.getOutputStream().write(bytes.array(), 0, bytes.position());
                bytes.clear();
                if (left == 0)
                    socket.close();
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }

        void row(Map<?, ?> row) {
            Instant time = Instant.parse((String) row.get("ts"));
            bytes.put((byte) TUPLE).putLong((Long) row.get("id"));
            bytes.putLong(time.getEpochSecond()).putInt(time.getNano()).putInt(0);
            text(row.get("symbol"));
            bytes.putDouble((Double) row.get("price")).putInt(((Long) row.get("qty")).intValue());
            bytes.put((byte) ((Boolean) row.get("buy") ? 1 : 0));
            text(row.get("venue"));
            text(row.get("account"));
            bytes.putDouble((Double) row.get("score"));
            text(row.get("note"));
        }

        void text(Object value) {
            byte[] encoded = ((String) value).getBytes(UTF_8);
            bytes.put((byte) encoded.length).put(encoded);
        }
    }
}
