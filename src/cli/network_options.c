/* SPDX-License-Identifier: MIT */
/* The options that send and receive share. */

#include "cli/cli.h"
#include "stream/network/network.h"

/* ZeroMQ's other transports have no admission. Its wildcard for a port would pick one unseen. */
bool pb_cli_network(const struct pb_net_options *net)
{
	const char *address = net->address, *port = strrchr(address, ':');
	bool is_tcp = !strncmp(address, "tcp://", 6), is_ipc = !strncmp(address, "ipc://", 6);
	char *end = NULL;
	unsigned long number = is_tcp && pb_digit(port[1]) <= 9 ? strtoul(port + 1, &end, 10) : 0;

	if (is_ipc ? !address[6] || address[6] == '*' : !number || number > UINT16_MAX || *end)
		pb_cli_usage(
			"\"%s\" is no address; give tcp://HOST:PORT, as in tcp://10.0.0.1:5555, "
			"or ipc://PATH",
			address);
	else if (net->clear && net->key)
		pb_cli_usage("--clear uses no key; leave out --key or --clear");
	else if (net->clear && is_ipc)
		pb_cli_usage("--clear admits by address, and so needs tcp://");
	else
		return true;
	return false;
}
