// Command bench-remote times tenon, and a vendor's adapter under dbt if one is
// given, on a stand-in behind a slow link. It prints a Markdown table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tenon/e2e/harness"
)

type options struct {
	standin               string
	roundTrip             time.Duration
	models, rows, threads int
	incremental           bool
}

func main() {
	var o options
	flag.StringVar(&o.standin, "standin", "", "the stand-in's binary")
	tenon := flag.String("tenon", "tenon", "the tenon binary")
	peer := flag.String("peer", "", "a dbt program that has the vendor's adapter")
	flag.DurationVar(&o.roundTrip, "rtt", 20*time.Millisecond, "the time added to each round trip")
	flag.IntVar(&o.models, "models", 200, "models to build")
	flag.IntVar(&o.rows, "rows", 200_000, "rows in the large seed, or 0 for none")
	flag.IntVar(&o.threads, "threads", 4, "threads")
	flag.BoolVar(&o.incremental, "incremental", true, "make a fifth of the models incremental")
	flag.Parse()
	if o.standin == "" {
		flag.Usage()
		os.Exit(2)
	}
	fmt.Print("| Program | Work | Time | Round trips |\n|---|---|---|---|\n")
	for _, program := range []string{*tenon, *peer} {
		if program == "" {
			continue
		}
		if err := o.measure(program); err != nil {
			fmt.Fprintln(os.Stderr, "bench-remote:", err)
			os.Exit(1)
		}
	}
}

// measure gives the program a stand-in and a project of its own.
func (o options) measure(program string) error {
	dir, err := os.MkdirTemp("", "tenon-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server := exec.Command(o.standin, dir)
	server.Stderr = os.Stderr
	ready, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	if _, err := ready.Read(make([]byte, 512)); err != nil {
		return errors.New("the stand-in did not start")
	}
	link, err := o.slowDown(filepath.Join(dir, "profiles.yml"))
	if err != nil {
		return err
	}
	defer link.Close()
	if err := o.project().Write(dir); err != nil {
		return err
	}
	models := fmt.Sprint(o.models, " models")
	steps := [][2]string{{"", "seed --select readings"}, {models + ", first run", "run"}, {models + ", later run", "run"}}
	if o.rows > 0 {
		steps = append(steps, [2]string{fmt.Sprintf("a seed of %d rows", o.rows), "seed --select many_readings"})
	}
	for _, step := range steps {
		command := exec.Command(program, append(strings.Fields(step[1]), "--threads", strconv.Itoa(o.threads))...)
		command.Dir, command.Env = dir, append(os.Environ(), "DO_NOT_TRACK=1")
		start := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s %s: %w\n%s", program, step[1], err, output[max(len(output)-2000, 0):])
		}
		if trips := link.RoundTrips(); step[0] != "" {
			fmt.Printf("| %s | %s | %.3g s | %d |\n", filepath.Base(program), step[0], time.Since(start).Seconds(), trips)
		}
	}
	return nil
}

// slowDown points the profile at a link to the stand-in.
func (o options) slowDown(path string) (*harness.Link, error) {
	profile, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	line := regexp.MustCompile(` port: (\d+)`)
	match := line.FindSubmatch(profile)
	if match == nil {
		return nil, errors.New(path + " names no port")
	}
	port, _ := strconv.Atoi(string(match[1]))
	link, err := harness.NewLink(port, o.roundTrip)
	if err != nil {
		return nil, err
	}
	return link, os.WriteFile(path, line.ReplaceAll(profile, fmt.Append(nil, " port: ", link.Port)), 0o600)
}

// project has five layers of small models, in SQL that any warehouse takes.
func (o options) project() harness.Files {
	files := harness.Files{"dbt_project.yml": "name: bench\nprofile: standin\n", "seeds/readings.csv": readings(50)}
	if o.rows > 0 {
		files["seeds/many_readings.csv"] = readings(o.rows)
	}
	layers := []string{"table", "view", "table", "table", "view"}
	if o.incremental {
		layers[3] = "incremental"
	}
	width := (o.models + len(layers) - 1) / len(layers)
	for n := range o.models {
		parent := "readings"
		if n >= width {
			parent = fmt.Sprint("usage_", n-width)
		}
		files[fmt.Sprintf("models/usage_%d.sql", n)] = fmt.Sprintf("{{ config(materialized='%s') }}\n"+
			"select meter, region, kwh + 1 as kwh from {{ ref('%s') }}\n"+
			"{%% if is_incremental() %%}where meter > (select max(meter) from {{ this }}){%% endif %%}\n", layers[n/width], parent)
	}
	return files
}

func readings(rows int) string {
	regions := []string{"north", "south", "east", "west"}
	var csv strings.Builder
	csv.WriteString("meter,region,kwh\n")
	for meter := 1; meter <= rows; meter++ {
		fmt.Fprintf(&csv, "%d,%s,%d\n", meter, regions[meter%len(regions)], meter*37%900)
	}
	return csv.String()
}
