package export

// Upload is what became of a document of a spreadsheet.
type Upload struct {
	Row                                  int
	Key, Status, Number, IssueDate, Note string
}

// UploadTable has a row for each.
func UploadTable(uploads []Upload) Table {
	return Table{"Results", []any{"row", "key", "status", "number", "issue_date", "note"}, func(yield func([]any, error) bool) {
		for _, u := range uploads {
			if !yield([]any{u.Row, u.Key, u.Status, u.Number, dateCell(u.IssueDate), u.Note}, nil) {
				return
			}
		}
	}}
}
