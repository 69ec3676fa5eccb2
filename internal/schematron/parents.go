package schematron

import (
	"context"

	"github.com/lestrrat-go/helium"
	"github.com/lestrrat-go/helium/xpath3"
)

// parentPaths is the function fromParent, with its results for one document.
type parentPaths struct {
	run   *run
	known map[parentPath]xpath3.Sequence
}

type parentPath struct {
	name   string
	parent helium.Node
}

func (parentPaths) MinArity() int { return 2 }
func (parentPaths) MaxArity() int { return 2 }

func (p parentPaths) Call(ctx context.Context, args []xpath3.Sequence) (xpath3.Sequence, error) {
	names, err := xpath3.AtomizeSequence(args[0])
	parents, _ := xpath3.NodesFrom(args[1])
	if err != nil || len(parents) == 0 {
		return xpath3.ItemSlice{}, err
	}
	name, _ := xpath3.AtomicToString(names[0]) // it is a text
	path := parentPath{name, parents[0]}
	if p.known[path] == nil {
		p.known[path], err = p.run.evaluate(ctx, p.run.variables[name], path.parent)
	}
	return p.known[path], err
}
