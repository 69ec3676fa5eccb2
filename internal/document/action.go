package document

// Action is something that a person may ask for about a document. Each is the name of its route.
type Action string

// The actions. Package protocol says which of them a document allows.
const (
	ActionAmend       Action = "amend"
	ActionRetry       Action = "retry"
	ActionConfirm     Action = "confirm"
	ActionRelease     Action = "release"
	ActionVoid        Action = "void"
	ActionCancel      Action = "cancel"
	ActionAcknowledge Action = "acknowledge"
	ActionRevoke      Action = "revoke"
	ActionErase       Action = "erase"
)
