/* Preloaded into a process, it logs what each sync makes durable: a file's length, or a folder's entries. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static __thread FILE *record;

static int note(const char *path, const struct stat *status, int kind) {
    if (!S_ISDIR(status->st_mode)) {
        fprintf(record, "length %lu %ld\t", status->st_ino, status->st_size);
        return 0;
    }
    DIR *folder = opendir(path);
    fprintf(record, "entries %lu", status->st_ino);
    for (struct dirent *entry; folder && (entry = readdir(folder));) fprintf(record, " %s", entry->d_name);
    fputc('\t', record);
    return folder ? closedir(folder) : 0;
}

/* What was there before the call is durable after it. Each call is one line, appended with one write. */
static int logged(const char *name, int descriptor, int everything) {
    char *line, path[64];
    size_t length;
    struct stat status;
    record = open_memstream(&line, &length);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (everything) ftw(getenv("SYNC_ROOT"), note, 16);
    else if (!fstat(descriptor, &status)) note(path, &status, 0);
    fputc('\n', record);
    fclose(record);
    int result = ((int (*)(int))dlsym(RTLD_NEXT, name))(descriptor);
    int log = open(getenv("SYNC_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (!result && write(log, line, length) < 0) abort();
    close(log);
    free(line);
    return result;
}

int fsync(int descriptor) { return logged("fsync", descriptor, 0); }
int fdatasync(int descriptor) { return logged("fdatasync", descriptor, 0); }
int syncfs(int descriptor) { return logged("syncfs", descriptor, 1); }
