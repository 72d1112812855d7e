package graph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/stream"
)

// Interrupt asks a question, and returns its answer once Resume has brought one.
// Until then it returns ErrPaused, and the task pauses. Its siblings finish.
//
// On resume the node runs again from its start, and each Interrupt, counted in
// order, returns its own answer. Goroutines that interrupt concurrently each need
// a Keep or an Effect of their own, which count apart.
//
// The payload and the answer travel as JSON. An answer is refused, and the thread
// left unchanged, if it does not decode as a T or a validator rejects it. To
// check several answers to one task, a resume may run that task twice.
func Interrupt[T any](ctx context.Context, payload any, validators ...func(T) error) (answer T, err error) {
	s, err := lockScope(ctx)
	if err != nil {
		return answer, err
	}
	a := s.attempt
	id := ids.Derived(a.run.taskID(a.identity)+s.path, int64(s.interrupts))
	s.interrupts++
	a.mu.Unlock()

	keeper := a.keeper()
	if data := a.run.questioned(ctx, id, payload, keeper.answerTo(id)); data != nil {
		return decodeAnswer[T](data)
	}
	if gate := a.run.thread.gate; gate != nil {
		if data := gate.offers[id]; data != nil {
			answer, err = decodeAnswer(data, validators...)
			if keeper.submit(id, data, err) {
				a.run.questioned(ctx, id, payload, data)
				return answer, nil
			}
		}
	}
	var none T
	value, err := encodeJSON(payload)
	if err != nil {
		return none, mistake("the payload of an interrupt cannot be saved: %w", err)
	}
	return none, s.pause(stream.Interrupt{ID: id, Value: value})
}

// encodeJSON refuses a type with unexported fields, which JSON would drop.
func encodeJSON(value any) (json.RawMessage, error) {
	if value != nil {
		if err := codec.Check(reflect.TypeOf(value)); err != nil {
			return nil, err
		}
	}
	return json.Marshal(value)
}

func decodeAnswer[T any](data []byte, validators ...func(T) error) (answer T, _ error) {
	switch t := reflect.TypeFor[T](); t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
	default:
		if string(data) == "null" {
			return answer, fmt.Errorf("null is no %v: send a value", t)
		}
	}
	if err := jsonio.DecodeStrict(data, &answer); err != nil {
		return answer, fmt.Errorf("it must be a %v: %w", reflect.TypeFor[T](), err)
	}
	for _, validate := range validators {
		if err := validate(answer); err != nil {
			return answer, err
		}
	}
	return answer, nil
}

// keeper returns the attempt whose task stores this one's answers: the nearest
// that is saved.
func (a *attempt) keeper() *attempt {
	for a.run.log == nil && a.run.parent != nil {
		a = a.run.caller()
	}
	return a
}

func (a *attempt) answerTo(id string) []byte {
	if a.lock() != nil {
		return nil
	}
	defer a.mu.Unlock()
	return a.task.remember().answers[id]
}

// submit hands the gate an answer, with the reason to refuse it if there is one.
// It reports, once the resume's other answers are checked too, whether the answer
// has been saved.
func (a *attempt) submit(id string, answer []byte, refusal error) bool {
	gate := a.run.thread.gate
	var rehearsed atomic.Bool
	if refusal != nil {
		gate.refuse(&AnswerError{Interrupt: id, Err: refusal})
	} else {
		gate.stage(a.run.thread, func() error {
			if rehearsed.Load() {
				return nil // the real run brings it again
			}
			return a.recordAnswer(id, answer)
		})
	}
	gate.check(id)
	if holder := a.holder; holder != nil && !holder.arrive() {
		rehearsed.Store(true)
		return false
	}
	return gate.verdict() == nil
}

// recordAnswer closes the interrupt in each task above that lists it, and then
// here. If a crash splits the notes, the question is thus asked again, rather than
// listed as open with its answer saved.
func (a *attempt) recordAnswer(id string, answer []byte) error {
	if above := a.run.caller(); above != nil {
		if err := above.recordAnswer(id, nil); err != nil {
			return err
		}
	}
	if err := a.lock(); err != nil {
		return errors.New("its task ended before the answer was saved: answer again")
	}
	defer a.mu.Unlock()
	a.task.remember().closeInterrupt(id, answer)
	return a.note(&journal.Note{Kind: journal.Answered, Path: id, Value: answer})
}
