// Goroutines, growing stacks, garbage collection, jump tables and a recovered fault.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
	"runtime"
	"sort"
	"sync"
)

type chain struct {
	next  *chain
	value int
}

func build(depth int) *chain {
	if depth == 0 {
		return nil
	}
	return &chain{build(depth - 1), depth * depth % 97}
}

// Runs off the end of the chain on purpose: the fault becomes a panic.
func sum(link *chain) (total int) {
	defer func() { _ = recover() }()
	for ; ; link = link.next {
		total += link.value
	}
}

func main() {
	totals := make([]int, 16)
	var group sync.WaitGroup
	for i := range totals {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			link := build(3000 * (i*7%16 + 1))
			runtime.GC()
			totals[i] = sum(link)
		}(i)
	}
	group.Wait()
	sort.Ints(totals)
	power := new(big.Int).Exp(big.NewInt(3), big.NewInt(5000), nil)
	text, _ := json.Marshal(map[string]any{"totals": totals, "power": power})
	fmt.Printf("%v %x\n", totals, sha256.Sum256(text))
}
