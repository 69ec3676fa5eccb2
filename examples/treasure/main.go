// Command treasure is a game's server. It checks for itself that a player stands near the treasure, since a phone can
// say anything, and then lets gapless decide who was first.
//
//	GAPLESS_URL=http://127.0.0.1:8420 GAPLESS_TOKEN=... go run ./examples/treasure
//	curl -d 'player=ayse&lat=41.0256&lon=28.9741' http://127.0.0.1:8430/dig
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/gapless/gapless/client"
)

const (
	treasure                 = "galata-tower"
	treasureLat, treasureLon = 41.02563, 28.97417
	reachMetres              = 30
)

func main() {
	address := flag.String("listen", "127.0.0.1:8430", "host:port")
	flag.Parse()
	gapless := client.New(os.Getenv("GAPLESS_URL"), os.Getenv("GAPLESS_TOKEN"))
	if _, err := gapless.PutResource(context.Background(), treasure, 1); err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /dig", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
		// A real game takes the player from its own session.
		status, answer := dig(r.Context(), gapless, r.FormValue("player"), r.FormValue("lat"), r.FormValue("lon"))
		http.Error(w, answer, status)
	})
	log.Fatal((&http.Server{Addr: *address, ReadTimeout: 5 * time.Second}).ListenAndServe())
}

// dig only tells the player. The reward comes from the event gapless.claim.won, which no lost reply can lose.
func dig(ctx context.Context, gapless *client.Client, player, latText, lonText string) (int, string) {
	lat, badLat := strconv.ParseFloat(latText, 64)
	lon, badLon := strconv.ParseFloat(lonText, 64)
	if player == "" || badLat != nil || badLon != nil {
		return http.StatusBadRequest, "Give player, lat and lon."
	}
	// Written so that NaN is out of reach too.
	if distance := metresBetween(lat, lon, treasureLat, treasureLon); !(distance <= reachMetres) {
		return http.StatusForbidden, fmt.Sprintf("You are %.0f m away.", distance)
	}
	switch result, err := gapless.Claim(ctx, treasure, client.Claim{Claimant: player}); {
	case err != nil:
		return http.StatusServiceUnavailable, "Dig again: if it was yours, it still is."
	case result.Outcome == client.Taken:
		return http.StatusOK, "Someone was here before you."
	default: // won and already_yours are the same good news
		return http.StatusOK, "The treasure is yours, since " + result.At.Format(time.TimeOnly) + "."
	}
}

// metresBetween is the haversine formula.
func metresBetween(lat1, lon1, lat2, lon2 float64) float64 {
	const earthRadius, radians = 6_371_000, math.Pi / 180
	north, east := math.Sin((lat2-lat1)*radians/2), math.Sin((lon2-lon1)*radians/2)
	return 2 * earthRadius * math.Asin(math.Sqrt(north*north+math.Cos(lat1*radians)*math.Cos(lat2*radians)*east*east))
}
