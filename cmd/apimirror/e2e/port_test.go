//go:build gitea || profiles || redmine || vendure

package e2e

import "net"

// awaitPort returns once a server takes connections.
func (w *world) awaitPort(address net.Addr) {
	w.until(nil, func() any {
		conn, err := net.Dial("tcp", address.String())
		if err == nil {
			err = conn.Close()
		}
		return err
	})
}
