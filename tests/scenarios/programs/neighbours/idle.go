// Waits for a signal, with every thread parked on a futex.
package main

import (
	"os"
	"os/signal"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	println("ready")
	<-stop
}
