package tool

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"
)

// Contract is what a tool's options declare. The model is shown none of it.
//
// A tool that declares nothing but a version runs again from its start when its
// task does: after a crash, a cancellation or a failure.
type Contract struct {
	Version    string
	ReadOnly   bool
	Idempotent bool
	InState    bool
	// AtMostOnce is also true if Timeout, Postcondition or AskIfUnknown is set and
	// nothing says that the tool is safe to repeat.
	AtMostOnce    bool
	Timeout       time.Duration
	Postcondition bool
	AskIfUnknown  bool
}

// Contract returns what the tool declares.
func (t *Tool) Contract() Contract { return t.contract }

// Version stands for the tool's code in an agent's definition and in trajectories.
func Version(version string) Option { return func(o *options) { o.contract.Version = version } }

// ReadOnly declares that a call changes nothing, so that it is safe to repeat.
func ReadOnly() Option { return func(o *options) { o.contract.ReadOnly = true } }

// Idempotent declares that to repeat a call does no harm, by its nature or because
// the function passes on its IdempotencyKey.
func Idempotent() Option { return func(o *options) { o.contract.Idempotent = true } }

// InState declares that the function uses nothing but its run's state, and the
// agent's other tools and sub-agents. It is safe to resume, and the replay of a
// trajectory runs it, so that the state is as it was.
func InState() Option { return func(o *options) { o.contract.InState = true } }

// AtMostOnce declares that a call is not safe to repeat. Its start is saved before
// it runs, and its result as it returns, which costs two commits. A call that was
// cut short is verified if it has a Postcondition, and else gives ErrOutcomeUnknown.
// A pause inside the function counts as cutting it short.
func AtMostOnce() Option { return func(o *options) { o.contract.AtMostOnce = true } }

// Timeout limits each call, and each check of its postcondition. The function's
// context ends then, and a function that ignores this is left behind within a second.
func Timeout(limit time.Duration) Option { return func(o *options) { o.contract.Timeout = limit } }

// AskIfUnknown makes an agent ask a person, rather than tell the model, when a call's
// outcome is unknown. Without a checkpointer the model is told.
func AskIfUnknown() Option { return func(o *options) { o.contract.AskIfUnknown = true } }

// Finding is what the system that owns an action says of it.
type Finding struct {
	// Holds is true if the action has taken effect.
	Holds bool
	// Expected and Seen are written for the model, as in "refund R-7" and "no refund".
	Expected, Seen string
}

// Postcondition gives a check that asks the owning system whether a call took effect.
// It follows every call, and success is reported only if it holds. It also decides
// whether a call that was cut short is made again. An error from it means that the
// system could not be asked.
//
// In is the tool's own argument type. check gets the call's IdempotencyKey too.
func Postcondition[In any](check func(context.Context, In) (Finding, error)) Option {
	return func(o *options) {
		o.contract.Postcondition, o.checks, o.check = true, reflect.TypeFor[In](), nil
		if check != nil {
			o.check = func(ctx context.Context, in any) (Finding, error) { return check(ctx, *in.(*In)) }
		}
	}
}

func (c Contract) repeatable() bool { return c.ReadOnly || c.Idempotent || c.InState }

// settled takes a tool for unsafe if it cares about its outcome and does not say.
func (c Contract) settled() Contract {
	c.AtMostOnce = c.AtMostOnce || c.AskIfUnknown || (!c.repeatable() && (c.Timeout > 0 || c.Postcondition))
	return c
}

func (o *options) verifyContract(in reflect.Type) error {
	switch c := o.contract; {
	case c.AtMostOnce && c.repeatable():
		return errors.New("ReadOnly, Idempotent and InState say that it is safe to repeat, and AtMostOnce and AskIfUnknown that it is not: keep one side")
	case c.Timeout < 0:
		return fmt.Errorf("its Timeout is %v: give a positive one", c.Timeout)
	case !c.Postcondition:
		return nil
	case c.ReadOnly || c.InState:
		return errors.New("with ReadOnly or InState there is nothing for a Postcondition to verify: remove one")
	case o.check == nil:
		return errors.New("the function given to Postcondition is nil")
	case o.checks != in:
		return fmt.Errorf("the function given to Postcondition takes %s, but the tool takes %s", o.checks, in)
	}
	return nil
}
