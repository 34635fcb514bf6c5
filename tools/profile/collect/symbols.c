#include "profile/collect/symbols.h"

#include "profile/text.h"
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>

/* Only what is in the file itself: the standard search may ask a server. */
static int find_no_more(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                        G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                        G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                        G_GNUC_UNUSED GElf_Word checksum, G_GNUC_UNUSED char **found)
{
    return -1;
}

/* Files compiled in the current folder are named as constructs name them, without it. */
static const char *relative_to_unit(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    gboolean is_inside = folder && g_str_has_prefix(file, folder) && file[strlen(folder)] == '/';
    return is_inside ? file + strlen(folder) + 1 : file;
}

/* Clang writes no index of addresses, so each unit is asked. */
static void find_line(Dwfl_Module *module, uint64_t address, struct site *site)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
        Dwarf_Line *line =
            dwarf_haspc(&unit, address - bias) > 0 ? dwarf_getsrc_die(&unit, address - bias) : NULL;
        const char *file = dwarf_linesrc(line, NULL, NULL);
        int number;
        if (file && dwarf_lineno(line, &number) == 0) {
            site->file = text_printable(relative_to_unit(&unit, file));
            site->line = (uint32_t)number;
            return;
        }
    }
}

void symbols_locate(const char *path, uint64_t address, struct site *site)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_more};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    if (module) {
        const char *symbol = dwfl_module_addrname(module, address);
        if (symbol)
            site->function = text_demangle(symbol);
        find_line(module, address, site);
    }
    dwfl_end(session);
}
