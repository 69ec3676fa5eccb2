package mapped

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

type operator func(left, right ref.Val) ref.Val

// by applies the method of a trait, which the left operand may lack.
func by[T any](method func(T, ref.Val) ref.Val) operator {
	return func(left, right ref.Val) ref.Val {
		if operand, has := left.(T); has {
			return method(operand, right)
		}
		return types.MaybeNoSuchOverloadErr(left)
	}
}

func comparing(holds func(order types.Int) bool) operator {
	return func(left, right ref.Val) ref.Val {
		result := by(traits.Comparer.Compare)(left, right)
		if order, compared := result.(types.Int); compared {
			return types.Bool(holds(order))
		}
		return result
	}
}

var onNumbers = map[string]operator{
	operators.Add:           by(traits.Adder.Add),
	operators.Subtract:      by(traits.Subtractor.Subtract),
	operators.Multiply:      by(traits.Multiplier.Multiply),
	operators.Divide:        by(traits.Divider.Divide),
	operators.Less:          comparing(func(order types.Int) bool { return order < 0 }),
	operators.LessEquals:    comparing(func(order types.Int) bool { return order <= 0 }),
	operators.Greater:       comparing(func(order types.Int) bool { return order > 0 }),
	operators.GreaterEquals: comparing(func(order types.Int) bool { return order >= 0 }),
	operators.Equals:        types.Equal,
	operators.NotEquals:     func(left, right ref.Val) ref.Val { return types.Bool(types.Equal(left, right) != types.True) },
}

func isNumber(v ref.Val) bool {
	return v.Type() == types.IntType || v.Type() == types.DoubleType || v.Type() == exactType
}

// withExactOperands makes quantity * price work. CEL asks only the left operand, and its own numbers know no decimal.
func withExactOperands(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || onNumbers[call.Function()] == nil {
		return step, nil
	}
	apply := onNumbers[call.Function()]
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(operands ...ref.Val) ref.Val {
		left, right := operands[0], operands[1]
		if isNumber(left) && isNumber(right) && left.Type() != right.Type() {
			left = toExact(left)
		}
		result := apply(left, right)
		if types.IsError(result) && isNumber(left) != isNumber(right) {
			sign, _ := operators.FindReverse(call.Function())
			return types.NewErr("%s cannot combine a %s with a %s; decimal(x) makes a number of a text, and string(x) a text of a number", sign, left.Type().TypeName(), right.Type().TypeName())
		}
		return result
	}), nil
}
