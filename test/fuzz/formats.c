/* The row formats but for JSON and Avro. */
#include "codec/bin/scan.h"
#include "test/fuzz/rows.h"

static void check_scan_agrees(const struct stream_case *stream)
{
    struct error err;
    struct decoder *decoder = decoder_new(stream->format, stream->schema, &stream->options, &err);
    if (!decoder)
        return;
    struct bin_extent scanned, decoded = { 0 };
    enum decode_result result = DECODE_ROW;
    while (decoded.size < stream->stream.size) {
        struct row row;
        result =
            decode_row(decoder, bytes_after(stream->stream, decoded.size), INPUT_CONTINUES, &fuzz_arena, &row, &err);
        if (result != DECODE_ROW)
            break;
        decoded.size += row.raw.size;
        decoded.records++;
        decoded.tuples += row_counts(&row);
        decoded.ends_with_final = row.kind == ROW_FINAL;
    }
    expect(bin_scan(decoder, stream->stream, stream->stream.size, &scanned, &err) == (result != DECODE_CORRUPT));
    expect(scanned.size == decoded.size && scanned.records == decoded.records && scanned.tuples == decoded.tuples);
    expect(scanned.ends_with_final == decoded.ends_with_final);
    expect(result != DECODE_SHORT || scanned.size + scanned.needed > stream->stream.size);
    decoder_release(decoder);
}

static void run_bin(const struct fuzz_target *target, struct bytes input)
{
    fuzz_rows(target, input, &(struct format_oracles){ check_scan_agrees });
}

static const char *const csv_seeds[] = {
    "\ntuple<int32 id, rstring name, optional<float64> price>\n"
    "\xef\xbb\xbfPrices\r\n\r\nName;ID;note;Price\r\n\"a\"\"\r\nb\";1;;1,5\r\n;;;\r\nc;2;x;\r\n",
    NULL,
};

static const char *const spl_csv_seeds[] = {
    "p\ntuple<int32 id, rstring name, list<uint8> items>\n# a comment\n0x1f, 'a\\u00e9\\n' , [1u, 2]\n", NULL
};

const struct fuzz_target fuzz_spl_bin = { "spl_bin", "rows", run_bin, NULL, make_row_seeds };
const struct fuzz_target fuzz_spl_csv = { "spl_csv", "rows", run_rows, spl_csv_seeds, make_row_seeds };
const struct fuzz_target fuzz_spl_txt = { "spl_txt", "rows", run_rows, NULL, make_row_seeds };
const struct fuzz_target fuzz_csv = { "csv", "rows", run_rows, csv_seeds, make_row_seeds };
const struct fuzz_target fuzz_hive_text = { "hive_text", "rows", run_rows, NULL, make_row_seeds };
const struct fuzz_target fuzz_line = { "line", "rows", run_rows, NULL, make_row_seeds };
const struct fuzz_target fuzz_block = { "block", "rows", run_rows, NULL, make_row_seeds };
