/* SPDX-License-Identifier: MIT */
/* Names that become part of a path, checked so that they cannot escape their directory. */
#pragma once

#define PB_NAME_MAX 64	    /* of a named buffer or ring, without the NUL */
#define PB_PCI_NAME_SIZE 20 /* "0000:17:00.0", or one of the longer domains of VMD */

/* pb_check_name() - Accept letters, digits, '.', '_' and '-', starting with neither '.' nor '-'. */
int pb_check_name(const char *name);

/* pb_parse_pci_name() - Normalize "17:00.0" or "00000000:1A:00.0" to the form in sysfs. */
int pb_parse_pci_name(const char *text, char name[PB_PCI_NAME_SIZE]);
