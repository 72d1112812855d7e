package tables

import (
	"encoding/json"
	"fmt"
)

// Record is a Row whose Data is a T, as JSON.
type Record[T any] struct {
	Row
	Body T
}

// Read decodes the result of a Get.
func Read[T any](row Row, err error) (Record[T], error) {
	record := Record[T]{Row: row}
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(row.Data, &record.Body); err != nil {
		return record, fmt.Errorf("the server's %s %q is damaged: %w", row.Kind, row.ID, err)
	}
	return record, nil
}

// ReadAll decodes the result of a List.
func ReadAll[T any](rows []Row, err error) ([]Record[T], error) {
	records := make([]Record[T], len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		records[i], err = Read[T](rows[i], nil)
	}
	return records, err
}

// Put stores the record.
func (r Record[T]) Put(tx Tx) (err error) {
	if r.Data, err = json.Marshal(r.Body); err != nil {
		return err
	}
	return tx.Put(r.Row)
}
