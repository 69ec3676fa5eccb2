package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
)

func (a *app) renderCommand() *cobra.Command {
	var rendering client.Rendering
	command := &cobra.Command{
		Use: "render FILE --number NUMBER", Short: "Print the XML that a payload would be sent as", Args: cobra.ExactArgs(1),
		Long: `Print the XML that would be sent today for the payload in FILE; use - for standard input.
Give only the payload, not a whole submission. Nothing is reserved or stored. If the target
is an integrator, the command also checks the recipient.`,
		Example: "  gapless render invoice.json --series invoices --number ABC2026000000001",
		RunE: a.inSeries(func(ctx context.Context, s *session, args []string) (err error) {
			if rendering.Payload, err = a.readPayload(args[0]); err != nil {
				return err
			}
			xml, err := s.Render(ctx, s.series, rendering)
			if err != nil || !a.json {
				return a.write(xml, err)
			}
			a.printJSON(map[string]string{map[bool]string{false: "xml", true: "html"}[rendering.HTML]: string(xml)})
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringVar(&rendering.Number, "number", "", "the full `number`")
	flags.StringVar(&rendering.IssueDate, "issue-date", "", "the `date`, as YYYY-MM-DD (default: today)")
	flags.StringVar(&rendering.UUID, "uuid", "", "the `UUID` (default: a random one)")
	flags.BoolVar(&rendering.HTML, "html", false, "print the printable HTML page, marked as a draft")
	cobra.CheckErr(command.MarkFlagRequired("number"))
	return command
}

func (a *app) acknowledgeCommand() *cobra.Command {
	return a.plainAction(&cobra.Command{
		Use: "acknowledge KEY", Short: "Take a document off the attention list, and record how it has been dealt with",
		Example: "  gapless list --undelivered\n  gapless acknowledge shop:order-7 --reason 'sent again from the portal'",
	}).needsReason().Command
}
