package api

import (
	"context"

	"github.com/gapless/gapless/internal/export"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/attention"
)

func (h *Handler) attention(ctx context.Context, _ *struct{}) (*reply[client.Attention], error) {
	list, err := h.Attention.List(ctx, visitOf(ctx).Series)
	return &reply[client.Attention]{client.Attention{Now: list.Now, Items: converted(list.Items, wireAttentionItem), Truncated: list.Truncated}}, err
}

func wireAttentionItem(item attention.Item) client.AttentionItem {
	wire := client.AttentionItem{
		Code: item.Code, Series: item.Series, Number: item.Number, Since: item.Since, Message: item.Message, Actions: client.NewActions(item.Actions...),
		More: item.More, Target: item.Target, Sink: item.Sink, Document: wireDocument(item.Document),
	}
	if d := item.Document; d != nil {
		wire.Key = d.Key
		wire.Number = d.Number
	}
	if item.Letter != nil {
		wire.Key = item.Letter.Key
		wire.DeadLetter = new(export.DeadLetter(item.Letter))
	}
	return wire
}
