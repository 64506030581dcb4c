package process_test

import (
	"fmt"
	"testing"

	"github.com/healthbridge/healthbridge/internal/testing/load"
)

func TestThePortHoldsAFleetOfCheckers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		checkers int
		flags    []string
	}{{checkers: 60}, {checkers: 150}, {checkers: 400, flags: []string{"--max-connections=500"}}} {
		t.Run(fmt.Sprint(test.checkers), func(t *testing.T) {
			b := quiet(t, append(test.flags, "--listen-http2")...)
			fleet := load.NewFleet(t, b.Addr, test.checkers, nil)
			for range 5 {
				if failures := fleet.Check(); len(failures) > 0 {
					t.Fatalf("%d checks failed: %v", len(failures), failures[0])
				}
				b.Is("/status", 200) // a caller that comes and goes disturbs none of them
			}
			if made := fleet.Connections(); made != test.checkers {
				t.Errorf("they made %d connections", made)
			}
		})
	}
}
