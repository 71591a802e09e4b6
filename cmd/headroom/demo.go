package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	grpcclient "github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/oracle"
)

// demoStartTimeout bounds the wait for the first read of the simulators.
const demoStartTimeout = time.Minute

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the oracle against a simulated TrueNAS and Omni",
		Long: `Run the real oracle against a simulated 256 GiB TrueNAS and a simulated Omni with
two clusters, until Ctrl-C. The clusters and their adapters are make-believe.

It plays their day at speed, from 13:00, and says what to look at. The clusters take
turns, and give room back at night, to ZFS and for a claim. A longer --day gives more
time to read each debt. It touches no real system and keeps nothing.`,
		Example: `  headroom demo
  headroom demo --day 10m
  headroom demo --listen 127.0.0.1:8480 --grpc-listen 127.0.0.1:8481`,
		Args: atMost(0),
	}
	config := sim.OracleConfig{HostExtra: demo.HostPolicy, Extra: demo.Policy}
	day := cmd.Flags().Duration("day", demo.DefaultDay, "how long a simulated day takes; 0 stops the clock")
	cmd.Flags().StringVar(&config.Listen, "listen", defaultListen, "loopback `address` for REST")
	cmd.Flags().StringVar(&config.GRPCListen, "grpc-listen", "127.0.0.1:7481", "loopback `address` for gRPC")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(checkDemoAddress("--listen", config.Listen), checkDemoAddress("--grpc-listen", config.GRPCListen))
		if err != nil {
			return err
		}
		if *day != 0 && *day < 30*time.Second {
			return cli.Usagef("--day is %s, in which no handover would finish: give 30s or more, or 0", *day)
		}
		return runDemo(cmd, config, *day)
	}
	return cmd
}

// checkDemoAddress words a bad address in terms of the flag, since the user never sees the demo's file.
func checkDemoAddress(flag, address string) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !resolved.IP.IsLoopback() {
		return cli.Usagef("%s %q is no loopback address, and the demo has no tokens: write it like %s", flag, address, defaultListen)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is in use: stop what listens there, or give %s another address", address, flag)
	} else if err != nil {
		return fmt.Errorf("%w: give %s another address", err, flag)
	}
	return listener.Close()
}

func runDemo(cmd *cobra.Command, config sim.OracleConfig, day time.Duration) error {
	dir, err := os.MkdirTemp("", "headroom-demo-")
	if err != nil {
		return fmt.Errorf("%w: set TMPDIR to a directory that you can write", err)
	}
	defer os.RemoveAll(dir)
	world, err := demo.Start(cmd.Context())
	if err != nil {
		return err
	}
	defer world.Close()
	file, err := world.WriteOracleConfig(dir, config)
	if err != nil {
		return err
	}
	// The oracle's warnings are on its page. In the terminal they would break up the story.
	options := oracle.Options{ConfigFile: file, Getenv: func(string) string { return "" }, Log: cli.LoggerAt(cmd, slog.LevelError)}
	options.Calendar = oracle.Calendar{At: time.Now(), Shows: time.Now().UTC().Truncate(24 * time.Hour).Add(demo.StartsAt)}
	if day > 0 {
		options.Calendar.Speed = float64(24*time.Hour) / float64(day)
	}
	var playing sync.WaitGroup
	defer playing.Wait()
	return runOracle(cmd.Context(), options, func(ctx context.Context, server *oracle.Server) error {
		if err := server.AwaitReady(ctx, demoStartTimeout); err != nil {
			return err
		}
		out, url := printer{stdout: cmd.OutOrStdout()}, "http://"+server.RESTAddr()
		api, err := restv1.NewClient(url)
		if err != nil {
			return err
		}
		if err := introduceDemo(ctx, out, api, url); err != nil {
			return err
		}
		scaler, err := grpcclient.New(grpcclient.Config{Address: server.GRPCAddr()})
		if err != nil {
			return err
		}
		// A drain takes a whole hour, so that its debt can be read.
		hour := cmp.Or(day, demo.DefaultDay) / 24
		stage := demo.Stage{
			Scaler: scaler, Admin: api, Hour: hour, DrainTime: hour,
			Elapsed: func() time.Duration { return options.Calendar.Time(time.Now()).Sub(options.Calendar.Shows) },
			Say:     func(line string) { fmt.Fprintln(out.stdout, cli.Printable(line)) },
		}
		playing.Go(func() {
			defer scaler.Close()
			world.Play(ctx, stage)
		})
		return nil
	})
}

func introduceDemo(ctx context.Context, out printer, api *restv1.Client, url string) error {
	capacity, err := client{api: api}.capacity(ctx, nil)
	if err != nil {
		return err
	}
	return show(out, capacity, func(p *page, capacity restv1.Capacity) {
		p.linef("The oracle is real and listens on %s", url)
		p.linef("The TrueNAS host and Omni behind it are simulated.")
		p.linef("The clusters and their adapters are make-believe: no Kubernetes runs here.")
		p.blank()
		drawCapacity(p, capacity)
		p.blank()
		p.linef("Open %s/ to watch the clusters take turns. From 18:00 on its clock, these counts change.", url)
		p.linef("Debts show at the top of that page, and in: headroom clusters --server %s", url)
		p.linef("Try, in another terminal:")
		p.linef("  curl %s/capacity/worker", url)
		p.linef("  curl '%s/v1/fit?cpus=8&memory=4Gi&disk=40Gi'", url)
		// A hold of the default five minutes would last all day, and change every scene.
		p.linef(`  curl %s/v1/reservations -d '{"class":"worker","count":1,"ttl":"20s"}'`, url)
		p.linef("  curl '%s/v1/explain/etl?count=3&cluster=batch'", url)
		p.blank()
		p.linef("Ctrl-C stops it.")
		p.blank()
	})
}
