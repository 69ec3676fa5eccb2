package conformance_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beevik/etree"

	. "github.com/gapless/gapless/internal/testenv"
)

var schemaFolders = map[string]string{
	"/AuthenticationWS": "serviceAuth", "/EInvoiceWS": "serviceOib",
	"/EIArchiveWS/EFaturaArchive": "serviceArchive", "/EIrsaliyeWS/EIrsaliye": "serviceDespatch",
}

func TestIzibizCallsFollowItsSchemas(t *testing.T) {
	folder, w := specifications(t, "izibiz"), atIzibiz(t)
	messages, roots := map[string][]string{}, map[string]bool{}
	for _, x := range w.tour() {
		for _, message := range []*etree.Element{payload(t, x.body), payload(t, rootPart(t, x))} {
			roots[message.Tag] = true
			messages[x.request.URL.Path] = append(messages[x.request.URL.Path], Must(etree.NewDocumentWithRoot(message).WriteToString())(t))
		}
	}
	Equal(t, fmt.Sprint("a request and a response for each operation, and the fault, among ", roots), len(roots), 2*15+1)
	for path, service := range schemaFolders {
		schema := offlineSchema(t, filepath.Join(folder, service))
		wsdl := Must(filepath.Glob(filepath.Join(folder, service, "*.wsdl")))(t)[0]
		Contains(t, string(Must(os.ReadFile(wsdl))(t)), strings.Replace(path, "/EInvoiceWS", "/EFaturaOIB", 1)+`"`) // the WSDL has the service's older path
		if report, err := xmllint(t, schema, messages[path]...); err != nil {
			t.Errorf("%s: %v\n%s", service, err, report)
		}
		report, _ := xmllint(t, schema, strings.Replace(messages[path][0], "<SESSION_ID>", "<COMPRESSED/><SESSION_ID>", 1))
		Contains(t, report, "This element is not expected")
	}
}

func rootPart(t *testing.T, x exchange) []byte {
	_, parameters, err := mime.ParseMediaType(x.reply.Header().Get("Content-Type"))
	Check(t, err)
	if parameters["boundary"] == "" {
		return x.reply.Body.Bytes()
	}
	return Must(io.ReadAll(Must(multipart.NewReader(bytes.NewReader(x.reply.Body.Bytes()), parameters["boundary"]).NextPart())(t)))(t)
}

// payload is the part of an envelope that the schemas describe, without references to attachments.
func payload(t *testing.T, envelope []byte) *etree.Element {
	tree := etree.NewDocument()
	Check(t, tree.ReadFromBytes(envelope))
	for _, include := range tree.FindElements("//Include") {
		include.Parent().RemoveChild(include)
	}
	return cmp.Or(tree.FindElement("Envelope/Body/Fault/detail/*"), tree.FindElement("Envelope/Body/*"))
}

// offlineSchema copies a service's schemas, points their imports at the copies, and returns the main one.
func offlineSchema(t *testing.T, folder string) (main string) {
	copies, trees, files := t.TempDir(), map[string]*etree.Document{}, map[string]string{}
	for _, path := range Must(filepath.Glob(filepath.Join(folder, "*.xsd")))(t) {
		tree := etree.NewDocument()
		Check(t, tree.ReadFromFile(path))
		trees[filepath.Base(path)], files[tree.Root().SelectAttrValue("targetNamespace", "")] = tree, filepath.Base(path)
	}
	for name, tree := range trees {
		for _, element := range tree.FindElements("//*[@schemaLocation]") {
			element.CreateAttr("schemaLocation", files[element.SelectAttrValue("namespace", "")])
		}
		for _, element := range tree.FindElements("//element[@name]") {
			element.CreateAttr("name", strings.TrimSpace(element.SelectAttrValue("name", ""))) // one ends in a space
		}
		Check(t, tree.WriteToFile(filepath.Join(copies, name)))
	}
	return filepath.Join(copies, cmp.Or(files["http://schemas.i2i.com/ei/wsdl/archive"], files["http://schemas.i2i.com/ei/wsdl"]))
}

func xmllint(t *testing.T, schema string, messages ...string) (string, error) {
	arguments, folder := []string{"--nonet", "--noout", "--quiet", "--schema", schema}, t.TempDir()
	for i, message := range messages {
		path := filepath.Join(folder, fmt.Sprint(i, ".xml"))
		Check(t, os.WriteFile(path, []byte(message), 0o600))
		arguments = append(arguments, path)
	}
	report, err := exec.CommandContext(t.Context(), Must(exec.LookPath("xmllint"))(t), arguments...).CombinedOutput()
	return string(report), err
}
