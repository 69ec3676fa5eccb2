package izibiz

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/edoc"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/ubltr"
)

// entry is a document as a status reply or a list describes it.
type entry struct {
	kind                   ubltr.Kind
	uuid, number, date     string
	profile, code, message string
	envelope               int
	incoming, cancelFlag   bool
}

// readEntry takes each value from the element or its header: the replies name and place them in several ways.
func readEntry(kind ubltr.Kind, e element) entry {
	value := func(names ...string) string {
		for _, name := range names {
			if text := cmp.Or(e.attr(name), e.text(name), e.text("HEADER", name), e.text("DESPATCHADVICEHEADER", name)); text != "" {
				return text
			}
		}
		return ""
	}
	envelope, _ := strconv.Atoi(value("GIB_STATUS_CODE")) // there is none until İzibiz has asked GİB
	return entry{
		kind: kind, uuid: value("UUID"), number: value("INVOICE_ID", "ID"), date: value("ISSUE_DATE", "INVOICE_DATE"),
		profile: value("PROFILEID", "PROFILE_ID", "PROFILE"), code: value("STATUS_CODE", "STATUS"),
		message:  strings.TrimSpace(value("STATUS_DESCRIPTION", "STATUS_DESC") + " " + value("GIB_STATUS_DESCRIPTION")),
		envelope: max(envelope, 0), incoming: value("DIRECTION") == "IN", cancelFlag: value("EXTERNAL_CANCEL_FLAG") == "Y",
	}
}

// answers reports whether this is the document asked for. An incoming one is not, even with our number.
func (e entry) answers(query target.Query) bool {
	return !e.incoming && edoc.Matches(query, e.uuid, e.number)
}

func (e entry) cancelled() bool { return e.delivery().Stage == target.CancelledOutside }

// delivery has no stage if the status is unknown.
func (e entry) delivery() target.Delivery {
	if e.kind == ubltr.EArchive {
		stage := archiveStages[e.code]
		if e.profile == "IPTAL" {
			stage = target.CancelledOutside
		}
		final := stage == target.Reported || stage == target.CancelledOutside
		return target.Delivery{Stage: stage, Final: final, Code: wire.Text(e.code), Message: wire.Text(e.message)}
	}
	status := edoc.Status{
		Stage: envelopeStages[e.code], Code: e.code, Message: e.message, Envelope: e.envelope,
		AnswerDue: e.kind == ubltr.EInvoice && (e.code == awaitingAnswer || edoc.Answerable(e.profile)),
	}
	if e.cancelFlag {
		status.Stage = target.CancelledOutside
	}
	return status.Delivery()
}
