package tables

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Arrow streams reach DuckDB, and leave it, through a Parquet file. A query can
// then read the rows twice or in parallel, and no table has to fit in memory.

const (
	batchRows    = 32 << 10
	rowGroupRows = 4 * batchRows
)

// streamToParquet writes an Arrow IPC stream to a new file.
func streamToParquet(stream io.Reader, path string) error {
	batches, err := ipc.NewReader(stream)
	if err != nil {
		return err
	}
	defer batches.Release()
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	writer, err := pqarrow.NewFileWriter(batches.Schema(), out, parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithMaxRowGroupLength(rowGroupRows),
	), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for err == nil && batches.Next() {
		err = writer.WriteBuffered(batches.RecordBatch())
	}
	return errors.Join(err, batches.Err(), writer.Close())
}

// parquetToStream writes a file's rows as an Arrow IPC stream.
func parquetToStream(ctx context.Context, path string, stream io.Writer) error {
	in, err := file.OpenParquetFile(path, false)
	if err != nil {
		return err
	}
	defer in.Close()
	reader, err := pqarrow.NewFileReader(in, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	writer := ipc.NewWriter(stream, ipc.WithSchema(batches.Schema()))
	for batches.Next() {
		if err := writer.Write(batches.RecordBatch()); err != nil {
			return err
		}
	}
	if err := batches.Err(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return writer.Close()
}

// piped gives what produce writes, and then its error. Closing the reader stops it.
func piped(produce func(io.Writer) error) *io.PipeReader {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(produce(writer)) }()
	return reader
}
