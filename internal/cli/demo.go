package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/sleep"
)

const (
	demoPrefix = "demo:"
	// The sandbox's two series.
	demoInvoices, demoReceipts = "invoices", "default"

	trickleFor = 10 * time.Minute
)

// demoFates says what goes wrong with which of a series' documents. All but "undeliverable" start with a rejection.
var demoFates = map[string]map[int]string{
	demoInvoices: {27: "void", 56: "release", 71: "void", 72: "void", 84: "hold", 103: "undeliverable", 115: "hold"},
	demoReceipts: {17: "void", 44: "hold"},
}

// showDemo gives the sandbox work to show. It leaves alone one that has anybody else's documents, whose numbering is theirs.
func showDemo(ctx context.Context, c *client.Client, log *slog.Logger) {
	if err := runDemo(ctx, c, log); err != nil && ctx.Err() == nil {
		log.Warn("the demo has stopped", "error", err)
	}
}

func runDemo(ctx context.Context, c *client.Client, log *slog.Logger) error {
	if own, err := onlyDemo(ctx, c); err != nil {
		return err
	} else if !own {
		log.Info("no demo, because the sandbox has other documents")
		return nil
	}
	var seeding errgroup.Group
	seeding.Go(func() error { return seedResources(ctx, c) })
	seeding.Go(func() error { return seed(ctx, c, demoInvoices, 120) })
	seeding.Go(func() error { return seed(ctx, c, demoReceipts, 60) })
	if err := seeding.Wait(); err != nil {
		return err
	}
	log.Info("the demo is ready")
	return trickle(ctx, c)
}

func onlyDemo(ctx context.Context, c *client.Client) (bool, error) {
	overview, err := c.Overview(ctx)
	if err != nil {
		return false, err
	}
	for _, series := range overview.Series {
		for next := new(""); next != nil; {
			page, err := c.List(ctx, series.Name, client.ListOptions{Page: client.Page{Limit: client.MaxPageSize, After: *next}})
			if err != nil {
				return false, err
			}
			for _, d := range page.Documents {
				if !strings.HasPrefix(d.Key, demoPrefix) {
					return false, nil
				}
			}
			next = page.Next
		}
	}
	return true, nil
}

func seedResources(ctx context.Context, c *client.Client) error {
	players := []string{"ayşe", "mehmet", "zeynep", "can", "elif"}
	for name, capacity := range map[string]int64{"treasure": 1, "concert-tickets": 20} {
		if _, err := c.Resource(ctx, demoPrefix+name, client.Page{}); err == nil {
			continue
		} else if _, err := c.PutResource(ctx, demoPrefix+name, capacity); err != nil {
			return err
		}
		for _, player := range players {
			if _, err := c.Claim(ctx, demoPrefix+name, client.Claim{Claimant: player}); err != nil {
				return err
			}
		}
	}
	return nil
}

// seed can be repeated: a key that is there already changes nothing.
func seed(ctx context.Context, c *client.Client, series string, count int) error {
	// In the past, so that today's documents cannot take the released number.
	date := time.Now().AddDate(0, 0, -2).Format(time.DateOnly)
	var rejected []int
	key := func(i int) string { return fmt.Sprintf("%sorder-%d", demoPrefix, 1000+i) }
	// A few at a time, so that the calls of a slow machine do not time out.
	const wave = 20
	for first := 1; first <= count; first += wave {
		var submissions []client.Submission
		for i := first; i < first+wave && i <= count; i++ {
			submissions = append(submissions, client.Submission{Key: key(i), IssueDate: date, Payload: demoPayload(series, i, demoFates[series][i])})
		}
		documents, err := issueAll(ctx, c, series, submissions)
		if err != nil {
			return err
		}
		for i, d := range documents {
			if d.Status == client.Held {
				rejected = append(rejected, first+i)
			}
		}
	}
	// Only now, or the next wave would take the released number.
	for _, i := range rejected {
		if err := giveUp(ctx, c, series, key(i), demoFates[series][i]); err != nil {
			return err
		}
	}
	return nil
}

// issueAll returns the documents once each has its verdict.
func issueAll(ctx context.Context, c *client.Client, series string, submissions []client.Submission) ([]client.Document, error) {
	if _, err := c.SubmitBatch(ctx, series, submissions); err != nil {
		return nil, err
	}
	var keys []string
	for _, submission := range submissions {
		keys = append(keys, submission.Key)
	}
	for {
		documents, err := c.GetMany(ctx, series, keys, client.MaxWait)
		if !slices.ContainsFunc(documents, func(d client.Document) bool { return document.Status(d.Status).Moving() }) {
			return documents, err
		}
	}
}

// giveUp voids or releases a number, once it is clear of the faults that the sandbox adds.
func giveUp(ctx context.Context, c *client.Client, series, key, fate string) (err error) {
	for {
		switch fate {
		case "void":
			_, err = c.Void(ctx, series, key, client.Voiding{Reason: "The customer withdrew the order"})
		case "release":
			_, err = c.Release(ctx, series, key, "Entered for the wrong company")
		}
		if problem, refused := errors.AsType[*client.Problem](err); !refused || problem.Code != client.CodeNotClear {
			return err
		}
		sleep.For(ctx, 500*time.Millisecond)
	}
}

// trickle keeps the plot moving, until its time is up or somebody else submits a document.
func trickle(ctx context.Context, c *client.Client) error {
	began := time.Now()
	expected, err := countDocuments(ctx, c)
	if own, _ := onlyDemo(ctx, c); err != nil || !own {
		return err
	}
	for tick := 0; time.Since(began) < trickleFor; tick++ {
		sleep.For(ctx, time.Second)
		if found, err := countDocuments(ctx, c); err != nil || found != expected {
			return err
		}
		series, count := demoReceipts, 3+int(math.Round(2*math.Sin(float64(tick)/7)))
		if tick%4 == 0 {
			series, count = demoInvoices, 1
		}
		submissions := make([]client.Submission, count)
		for i := range submissions {
			key := fmt.Sprintf("%slive-%d-%d", demoPrefix, time.Now().UnixMilli(), i)
			submissions[i] = client.Submission{Key: key, Payload: demoPayload(series, tick+i, "")}
		}
		if _, err := c.SubmitBatch(ctx, series, submissions); err != nil {
			return err
		}
		expected += int64(count)
	}
	return nil
}

func countDocuments(ctx context.Context, c *client.Client) (total int64, err error) {
	overview, err := c.Overview(ctx)
	if err != nil {
		return 0, err
	}
	for _, series := range overview.Series {
		for _, count := range series.Counts {
			total += count
		}
	}
	return total, nil
}

func demoPayload(series string, i int, fate string) []byte {
	if fate != "" && fate != "undeliverable" {
		fate = "reject"
	}
	if series == demoReceipts {
		if fate != "" {
			fate = `,"sandbox":"reject"`
		}
		return fmt.Appendf(nil, `{"till":%d,"total":"%d.90"%s}`, 1+i%4, 20+i*37%400, fate)
	}
	if fate != "" {
		fate = `,"notes":["sandbox: ` + fate + `"]`
	}
	customers := []string{
		`"tax_id":"1177774121","name":"Numune Tekstil A.Ş.","address":{"district":"Şahinbey","city":"Gaziantep"}`,
		`"tax_id":"2366712763","name":"Deneme Yazılım Ltd. Şti.","address":{"district":"Nilüfer","city":"Bursa"}`,
		`"tax_id":"1485253881","name":"Numune İnşaat Ltd. Şti.","address":{"district":"Çankaya","city":"Ankara"}`,
	}
	goods := []string{`"name":"Danışmanlık (saat)","unit_price":"2400.00"`, `"name":"Fotokopi kâğıdı, A4","unit_price":"164.50"`}
	return fmt.Appendf(nil, `{"customer":{%s},"lines":[{%s,"quantity":"%d","vat_percent":"20"}]%s}`, customers[i%len(customers)], goods[i%len(goods)], 1+i%7, fate)
}
