package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/deepstep-go/deepstep/internal/jsonio"
)

// Decode stores checked arguments in the struct that target points to. It fails,
// in words meant for the model, on a value that fits the schema but not its Go
// type. A number in an interface becomes a json.Number, so that it stays exact.
func (s *Schema) Decode(checked json.RawMessage, target any) error {
	const small = 512 // beyond this, scanning the text outweighs the saving
	if len(checked) <= small && s.plain.assign(reflect.ValueOf(target).Elem(), value(checked)) {
		return nil
	}
	var err error
	if s.freeForm {
		err = jsonio.DecodeExact(checked, target)
	} else {
		err = json.Unmarshal(checked, target) // faster
	}
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q %s", clip(mismatch.Field, 80), demandOf(mismatch))
	}
	return errors.New(clip(err.Error(), 200))
}

func demandOf(mismatch *json.UnmarshalTypeError) string {
	switch zero := reflect.Zero(mismatch.Type); {
	case zero.CanInt():
		most := int64(math.MaxInt64) >> (64 - mismatch.Type.Bits())
		return fmt.Sprintf("must be an integer from %d to %d", -most-1, most)
	case zero.CanUint():
		return fmt.Sprintf("must be an integer from 0 to %d", uint64(math.MaxUint64)>>(64-mismatch.Type.Bits()))
	}
	return "cannot be the " + clip(mismatch.Value, 40)
}
