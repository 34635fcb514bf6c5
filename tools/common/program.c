#include "common/program.h"

#include <string.h>

#include "common/tool.h"

#include <stdlib.h>

static void read_dynamic_section(struct program *program, Elf_Scn *section, size_t strings)
{
    Elf_Data *data = elf_getdata(section, NULL);
    const char *rpath = NULL;
    const char *runpath = NULL;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *text = elf_strptr(program->elf, strings, entry.d_un.d_val);
        if (entry.d_tag == DT_RPATH)
            rpath = text;
        else if (entry.d_tag == DT_RUNPATH)
            runpath = text;
        else if (entry.d_tag == DT_NEEDED && text && g_str_has_prefix(text, "libomptarget.so"))
            program->offload_library = text;
        else if (entry.d_tag == DT_NEEDED && text &&
                 (g_str_has_prefix(text, "libasan.so") || strstr(text, "libclang_rt.asan")))
            program->asan_library = text;
    }
    program->is_linked = TRUE;
    program->has_rpath = rpath && !runpath;
    program->search_path = runpath ? runpath : rpath;
}

char *program_find(const char *name)
{
    char *found = g_find_program_in_path(name);
    return found ? found : g_strdup(name);
}

gboolean program_open(const char *path, struct program *program, GError **error)
{
    /* Opening a pipe would wait for its writer. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s is not a file", path);
        return FALSE;
    }
    *program = (struct program){.file = g_mapped_file_new(path, FALSE, error)};
    if (!program->file)
        return FALSE;

    g_autofree char *real_path = realpath(path, NULL);
    program->folder = g_path_get_dirname(real_path ? real_path : path);
    elf_version(EV_CURRENT);
    program->elf = elf_memory(g_mapped_file_get_contents(program->file),
                              g_mapped_file_get_length(program->file));
    if (elf_kind(program->elf) != ELF_K_ELF) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s is not a compiled program or library", path);
        program_close(program);
        return FALSE;
    }

    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(program->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC)
            read_dynamic_section(program, section, header.sh_link);
    return TRUE;
}

void program_close(struct program *program)
{
    elf_end(program->elf);
    g_mapped_file_unref(program->file);
    g_free(program->folder);
}

const Elf_Data *program_section(const struct program *program, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(program->elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(program->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(program->elf, names, header.sh_name), name) != 0)
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf)
            return data;
    }
    return NULL;
}

char *program_folder_with(const struct program *program, const char *library)
{
    g_autoptr(GString) list = g_string_new(program->search_path);
    g_string_replace(list, "${ORIGIN}", program->folder, 0);
    g_string_replace(list, "$ORIGIN", program->folder, 0);
    g_auto(GStrv) folders = g_strsplit(list->str, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, library, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_canonicalize_filename(*folder, NULL);
    }
    return NULL;
}

gboolean program_library_is_provided(const struct program *program)
{
    g_autofree char *path = g_build_filename(tool_libdir(), program->offload_library, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}
