package ubltr

import "regexp"

var archiveProfileID = regexp.MustCompile(`ProfileID[^<>]*>\s*` + archiveProfile + `\s*<`)

// RuleParameters are what GİB's schematron must be told of a document: it takes one for an e-Fatura unless it is told otherwise.
func RuleParameters(xml []byte) map[string]string {
	if archiveProfileID.Match(xml) {
		return map[string]string{"type": "earchive"}
	}
	return nil
}
