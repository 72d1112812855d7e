package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"
)

// Main is the whole of a worker. In every language, a worker takes
//
//	WORKLOAD SIZE DIR SECONDS
//
// runs the workload once and then until the seconds are up, and prints each run's
// Sample as a line of JSON. An error or a wrong result makes it exit non-zero.
func Main(workloads map[string]Workload) {
	log.SetFlags(0)
	if err := serve(workloads, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func serve(workloads map[string]Workload, args []string) error {
	if len(args) != 4 {
		return errors.New("the arguments are WORKLOAD SIZE DIR SECONDS")
	}
	workload, ok := workloads[args[0]]
	if !ok {
		return fmt.Errorf("no workload is called %q", args[0])
	}
	size, sizeErr := strconv.Atoi(args[1])
	budget, budgetErr := time.ParseDuration(args[3] + "s")
	if err := errors.Join(sizeErr, budgetErr); err != nil {
		return err
	}
	out := json.NewEncoder(os.Stdout)
	for start := time.Now(); ; {
		sample, err := workload.Measure(context.Background(), size, args[2])
		if err != nil {
			return err
		}
		if err := out.Encode(sample); err != nil || time.Since(start) >= budget {
			return err
		}
	}
}
