package process_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// told is what a claimant's requests came to, however many it took. lostReply: one of them may have won unseen.
type told struct {
	client.ClaimResult
	lostReply bool
}

// resourceModel is one resource on one machine. Its state is the winners, in order.
func resourceModel(capacity int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, output any) (bool, any) {
			winners, claimant, answer := strings.Fields(fmt.Sprint(state)), fmt.Sprint(input), output.(told) //nolint:forcetypeassert // the test made it
			switch rank := int(answer.Rank); {
			case answer.Outcome == client.Taken:
				return len(winners) == capacity && !strings.Contains(fmt.Sprint(state, " "), " "+claimant+" "), state
			case answer.Outcome == client.AlreadyYours && rank <= len(winners):
				return winners[rank-1] == claimant, state
			default:
				isNew := !strings.Contains(fmt.Sprint(state, " "), " "+claimant+" ")
				return isNew && rank == len(winners)+1 && rank <= capacity && (answer.Outcome == client.Won || answer.lostReply), fmt.Sprint(state, " ", claimant)
			}
		},
	}
}

func TestAThousandClaimantsGiveExactlyCapacityWinners(t *testing.T) {
	t.Parallel()
	const claimants, capacity = 1000, 400
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		config := newShell(t).write("gapless.yaml", fmt.Sprintf("database: %q", databaseURL))
		c := &crowd{t: t, nodes: []*Node{startNode(t, config)}}
		if databaseURL != "" {
			c.nodes = append(c.nodes, startNode(t, config), startNode(t, config))
		}
		Must(c.nodes[0].PutResource(t.Context(), "tickets", capacity))(t)

		began, history := time.Now(), make([]porcupine.Operation, 2*claimants)
		var answered atomic.Int64
		var crowd sync.WaitGroup
		for i := range claimants {
			crowd.Go(func() {
				for round := range 2 {
					asked, answer := &history[round*claimants+i], told{}
					asked.Input, asked.Call = fmt.Sprint("c", i), int64(time.Since(began))
					if err := c.insist(func(n *Node) error {
						result, err := n.Claim(t.Context(), "tickets", client.Claim{Claimant: fmt.Sprint(asked.Input), ClaimID: fmt.Sprint(round)})
						if answer.lostReply = answer.lostReply || err != nil; err == nil {
							answer.ClaimResult = *result
						}
						return err
					}); err != nil {
						t.Error(err)
					}
					asked.Output, asked.Return = answer, int64(time.Since(began))
					answered.Add(1)
				}
			})
		}
		Eventually(t, "the race is on", func() bool { return answered.Load() > 0 })
		Contains(t, fmt.Sprint(c.nodes[0].Stop(syscall.SIGKILL)), "killed")
		Check(t, c.nodes[0].Start())
		crowd.Wait()

		winners := map[string]client.Winner{}
		for i, winner := range Must(c.nodes[0].Resource(t.Context(), "tickets", client.Page{Limit: 1000}))(t).Winners {
			Equal(t, "rank", winner.Rank, int64(i+1))
			winners[winner.Claimant] = winner
		}
		Equal(t, "winners", len(winners), capacity)
		for _, asked := range history {
			Equal(t, "what was told", asked.Output.(told).Winner, winners[fmt.Sprint(asked.Input)]) //nolint:forcetypeassert // the test made it
		}
		Equal(t, "linearizable", porcupine.CheckOperationsTimeout(resourceModel(capacity), history, Patience), porcupine.Ok)
	})
}

func TestTheModelRefusesATakenThatCameTooEarly(t *testing.T) {
	t.Parallel()
	won, taken := told{ClaimResult: client.ClaimResult{Outcome: client.Won, Winner: client.Winner{Rank: 1}}}, told{ClaimResult: client.ClaimResult{Outcome: client.Taken}}
	for takenAt, want := range map[int64]bool{0: false, 4: true} {
		Equal(t, "linearizable", porcupine.CheckOperations(resourceModel(1), []porcupine.Operation{
			{Input: "a", Call: 2, Return: 3, Output: won}, {Input: "b", Call: takenAt, Return: takenAt + 1, Output: taken},
		}), want)
	}
}

func TestClaimCommandsAndTheTreasureExample(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	node := startNode(t, sh.write("gapless.yaml", ""))
	sh.says(0, "resources put tickets --capacity 1", "tickets 0 1 true")
	sh.says(0, "claim tickets ali", "won: rank 1")
	sh.says(0, "claim tickets ali --json", `"outcome":"already_yours"`)
	sh.says(1, "claim tickets can", "taken")
	sh.says(1, "claim nothing can", "no resource")
	sh.says(0, "resources show tickets", "1 ali")

	game, address := filepath.Join(sh.folder, "treasure"), fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
	Must(exec.CommandContext(t.Context(), "go", "build", "-o", game, "../../examples/treasure").CombinedOutput())(t)
	secret, _ := sh.run(0, "token", "create", "game", "--scopes", "claim,operate")
	server := exec.CommandContext(t.Context(), game, "-listen", address)
	server.Env = append(os.Environ(), "GAPLESS_URL="+node.URL, "GAPLESS_TOKEN="+strings.TrimSpace(secret))
	Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	dig := func(query string) string {
		response, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(context.Background(), "POST", "http://"+address+"/dig?"+query, nil))(t))
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		return string(Must(io.ReadAll(response.Body))(t))
	}
	Eventually(t, "the game is up", func() bool { return dig("") != "" })
	Contains(t, dig("player=far&lat=41.03&lon=28.9741")+dig("player=cheat&lat=NaN&lon=0"), "486 m away", "NaN m away")
	Contains(t, dig("player=ayse&lat=41.0256&lon=28.9741"), "is yours")
	Contains(t, dig("player=can&lat=41.0256&lon=28.9741"), "before you")
	sh.says(0, "resources --taken", "galata-tower 1 1 false")
}
