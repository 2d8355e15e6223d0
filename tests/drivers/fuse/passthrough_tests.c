/*
 * fuse-tests STAGE_PROGRAM: every test runs on a plain folder, on a server stage, and on a client stage above that
 * server stage. The plain folder proves that the expectations are the backing file system's own.
 */
#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <grp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cmocka.h>

#include "tag.h"

enum { ALICE = 2001, BOB = 2002, STAFF = 3000, STAGE_DESCRIPTORS = 512 };

/* The errno of an expression that gives -1 on failure, or 0; in a child process, as a member of STAFF or not. */
#define ERROR_AS(uid, staff, expression)                                                                               \
    (fork_as(uid, staff) == 0 ? (_exit((expression) < 0 ? errno : 0), 0) : child_status())

static const char *stage_program;
static char root[] = "/var/tmp/ioflow-fuse-tests-XXXXXX";
static const char *view;
static char behind[128]; /* The test's folder, in the backing file system. */
static pid_t child;

static pid_t fork_as(uid_t uid, bool staff) {
    child = fork();
    gid_t groups[] = {STAFF};
    if (child == 0 && (setgroups(staff ? 1 : 0, groups) != 0 || setgid(uid) != 0 || setuid(uid) != 0)) {
        _exit(255);
    }
    return child;
}

static int child_status(void) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 256 + WTERMSIG(status);
}

static int create(const char *name, mode_t mode, const char *content) {
    int file = open(name, O_CREAT | O_RDWR | O_EXCL, mode);
    return file >= 0 && write(file, content, strlen(content)) >= 0 ? file : -1;
}

static const char *backing(const char *name) {
    static char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", behind, name);
    return path;
}

static struct stat stat_of(const char *path) {
    struct stat attributes;
    assert_int_equal(lstat(path, &attributes), 0);
    return attributes;
}

static void assert_content(const char *path, const char *expected) {
    char content[64] = {0};
    int file = open(path, O_RDONLY);
    assert_true(read(file, content, sizeof content - 1) >= 0);
    close(file);
    assert_string_equal(content, expected);
}

static int lock(int file, int command, short type, off_t start, off_t length) {
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    return fcntl(file, command, &range);
}

static void new_files_get_the_callers_identity_and_umask(void **state) {
    assert_int_equal(ERROR_AS(ALICE, false, (umask(027), create("file", 0466, "written though read-only"))), 0);
    assert_int_equal(ERROR_AS(ALICE, false, symlink("file", "link")), 0);
    assert_int_equal(ERROR_AS(ALICE, false, mkfifo("pipe", 0600)), 0);
    assert_int_equal(ERROR_AS(BOB, false, create("file", 0666, "")), EEXIST);
    assert_int_equal(stat_of(backing("file")).st_mode, S_IFREG | 0440);
    assert_int_equal(stat_of(backing("file")).st_uid, ALICE);
    assert_int_equal(stat_of(backing("link")).st_gid, ALICE);
    assert_true(S_ISFIFO(stat_of("pipe").st_mode));
    assert_content("link", "written though read-only");

    assert_true(mkdir("team", 0770) == 0 && chown("team", 0, STAFF) == 0 && chmod("team", 02770) == 0);
    assert_int_equal(ERROR_AS(BOB, false, mkdir("team/sub", 0755)), EACCES);
    assert_int_equal(ERROR_AS(BOB, true, mkdir("team/sub", 0755)), 0);
    assert_int_equal(stat_of("team/sub").st_gid, STAFF);
    assert_int_equal(stat_of("team/sub").st_mode, S_IFDIR | 02755);
}

static void permissions_are_enforced_and_follow_changes_behind_the_mount(void **state) {
    assert_int_equal(ERROR_AS(ALICE, false, create("file", 0600, "x")), 0);
    assert_int_equal(ERROR_AS(BOB, false, open("file", O_RDONLY)), EACCES);
    assert_int_equal(ERROR_AS(BOB, false, truncate("file", 0)), EACCES);
    assert_int_equal(ERROR_AS(BOB, false, chmod("file", 0666)), EPERM);
    assert_int_equal(ERROR_AS(BOB, false, unlink("file")), EPERM); /* The folder is sticky. */
    assert_int_equal(ERROR_AS(ALICE, false, chown("file", BOB, BOB)), EPERM);
    assert_int_equal(chmod(backing("file"), 0644), 0);
    assert_int_equal(ERROR_AS(BOB, false, open("file", O_RDONLY)), 0);
}

static void a_users_write_or_truncation_clears_the_set_id_bit(void **state) {
    close(create("file", 0777, "x"));
    chmod("file", 04777);
    assert_int_equal(ERROR_AS(BOB, false, write(open("file", O_WRONLY), "y", 1)), 0);
    assert_int_equal(stat_of(backing("file")).st_mode, S_IFREG | 0777);
    chmod("file", 04777);
    assert_int_equal(ERROR_AS(BOB, false, open("file", O_WRONLY | O_TRUNC)), 0);
    assert_int_equal(stat_of(backing("file")).st_mode, S_IFREG | 0777);
    assert_int_equal(stat_of("file").st_size, 0);
}

static void access_lists_are_enforced_and_inherited(void **state) {
    /* Version 2, then (tag, permissions, id) for the owner, Bob, the group, the mask and others. */
    static const uint16_t acl[] = {2, 0, 1, 7, 0, 0, 2, 7, BOB, 0, 4, 0, 0, 0, 0x10, 7, 0, 0, 0x20, 0, 0, 0};
    assert_int_equal(setxattr(".", "system.posix_acl_default", acl, sizeof acl, 0), 0);
    assert_int_equal(ERROR_AS(0, false, (umask(077), create("file", 0660, "x"))), 0);
    assert_int_equal(ERROR_AS(BOB, false, open("file", O_RDWR)), 0);
    assert_int_equal(ERROR_AS(ALICE, false, open("file", O_RDONLY)), EACCES);
}

static void extended_attributes_round_trip(void **state) {
    char value[64];
    close(create("file", 0644, ""));
    assert_int_equal(setxattr("file", "user.a", "one", 3, XATTR_CREATE), 0);
    assert_int_equal(setxattr("file", "trusted.b", "", 0, 0), 0);
    assert_int_equal(ERROR_AS(0, false, setxattr("file", "user.a", "two", 3, XATTR_CREATE)), EEXIST);
    assert_int_equal(ERROR_AS(BOB, false, setxattr("file", "user.a", "two", 3, 0)), EACCES);
    assert_int_equal(ERROR_AS(0, false, getxattr("file", "user.a", value, 2)), ERANGE);
    assert_int_equal(getxattr("file", "user.a", NULL, 0), 3);
    assert_int_equal(getxattr(backing("file"), "user.a", value, sizeof value), 3);
    assert_int_equal(listxattr("file", value, sizeof value), sizeof "user.a" + sizeof "trusted.b");
    assert_int_equal(ERROR_AS(BOB, false, listxattr("file", value, sizeof "user.a")), 0);
    assert_int_equal(removexattr("file", "user.a"), 0);
    assert_int_equal(ERROR_AS(0, false, getxattr("file", "user.a", value, sizeof value)), ENODATA);
}

static void renames_and_links_keep_files_and_open_handles(void **state) {
    int replaced = create("a", 0644, "first");
    close(create("b", 0644, "second"));
    int path_only = open("b", O_PATH);
    assert_int_equal(ERROR_AS(0, false, renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE)), EEXIST);
    assert_int_equal(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE), 0);
    assert_true(mkdir("d", 0755) == 0 && link("a", "d/c") == 0 && rename("d", "e") == 0);
    assert_int_equal(stat_of("e/c").st_ino, stat_of("a").st_ino);
    assert_int_equal(stat_of("e/c").st_nlink, 2);
    assert_int_equal(ERROR_AS(0, false, rmdir("e")), ENOTEMPTY);
    assert_true(rename("a", "b") == 0 && unlink("e/c") == 0);
    assert_content("b", "second");

    struct stat attributes;
    assert_true(fstat(path_only, &attributes) == 0 && attributes.st_size == 6);
    assert_true(write(replaced, "!", 1) == 1 && fsync(replaced) == 0 && fstat(replaced, &attributes) == 0);
    assert_true(attributes.st_nlink == 0 && attributes.st_size == 6);
    close(replaced);
    close(path_only);
}

static void times_sizes_and_holes_are_the_backing_files(void **state) {
    int file = create("file", 0644, "x");
    struct timespec times[] = {{1000, 1}, {2000, 2}};
    assert_true(ftruncate(file, 1 << 20) == 0 && pwrite(file, "y", 1, 1 << 19) == 1 && futimens(file, times) == 0);
    assert_int_equal(stat_of(backing("file")).st_mtim.tv_nsec, 2);
    assert_int_equal(lseek(file, 1 << 18, SEEK_DATA), 1 << 19);
    assert_int_equal(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096), 0);
    assert_content("file", "");
    assert_true(symlink("nowhere", "link") == 0 && lchown("link", BOB, BOB) == 0);
    assert_int_equal(utimensat(AT_FDCWD, "link", times, AT_SYMLINK_NOFOLLOW), 0);
    assert_true(stat_of("link").st_mtime == 2000 && stat_of("link").st_uid == BOB);
    close(file);
}

static void appends_mappings_copies_and_direct_io_keep_the_data(void **state) {
    int file = create("file", 0644, "ab");
    int other_host = open(backing("file"), O_WRONLY | O_APPEND);
    assert_true(fcntl(file, F_SETFL, O_APPEND) == 0 && write(other_host, "c", 1) == 1 && write(file, "d", 1) == 1);
    assert_int_equal(stat_of("file").st_size, 4);
    char *mapping = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_true(mapping != MAP_FAILED);
    mapping[0] = 'A';
    assert_true(msync(mapping, 4, MS_SYNC) == 0 && munmap(mapping, 4) == 0);
    assert_content(backing("file"), "Abcd");
    int copy = create("copy", 0644, "");
    assert_int_equal(copy_file_range(file, &(off_t){0}, copy, NULL, 4, 0), 4);
    assert_content("copy", "Abcd");

    /* Larger than one FUSE request, then an odd tail with O_DIRECT off, as dd writes. */
    enum { SIZE = 3 << 20 };
    static _Alignas(4096) char written[SIZE];
    static char read_back[SIZE + 3];
    for (size_t i = 0; i < SIZE; i++) {
        written[i] = (char)(i % 251);
    }
    int direct = open("direct", O_CREAT | O_RDWR | O_DIRECT | O_SYNC, 0644);
    assert_int_equal(write(direct, written, SIZE), SIZE);
    assert_true(fcntl(direct, F_SETFL, 0) == 0 && write(direct, "end", 3) == 3);
    assert_int_equal(pread(direct, read_back, sizeof read_back, 0), SIZE + 3);
    assert_memory_equal(read_back, written, SIZE);
    assert_true(close(direct) == 0 && close(copy) == 0 && close(other_host) == 0 && close(file) == 0);
}

static pid_t lock_holder(int file) {
    struct flock range = {.l_type = F_WRLCK};
    return fcntl(file, F_GETLK, &range) == 0 && range.l_type != F_UNLCK ? range.l_pid : 0;
}

static void byte_range_locks_follow_posix_and_hold_behind_the_mount(void **state) {
    int file = create("file", 0666, "x");
    assert_int_equal(lock(file, F_SETLK, F_WRLCK, 0, 10), 0);
    assert_int_equal(lock(file, F_SETLK, F_RDLCK, 5, 10), 0);
    assert_int_equal(ERROR_AS(0, false, lock(file, F_SETLK, F_RDLCK, 0, 1)), EAGAIN);
    assert_int_equal(ERROR_AS(0, false, lock(file, F_SETLK, F_RDLCK, 5, 1)), 0);
    assert_int_equal(ERROR_AS(0, false, lock(open(backing("file"), O_RDWR), F_SETLK, F_WRLCK, 9, 1)), EAGAIN);
    assert_int_equal(ERROR_AS(0, false, (errno = EINVAL, lock_holder(file) == getppid() ? 0 : -1)), 0);

    /* Closing any descriptor of the file releases them, and wakes a waiter. */
    if (fork_as(0, false) == 0) {
        _exit(lock(file, F_SETLKW, F_WRLCK, 0, 0));
    }
    usleep(100000);
    assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
    close(open("file", O_RDONLY));
    assert_int_equal(child_status(), 0);
    close(file);
}

static void waiting_for_a_lock_in_a_circle_is_refused(void **state) {
    int files[] = {create("a", 0666, "x"), create("b", 0666, "x")};
    assert_int_equal(lock(files[0], F_SETLK, F_WRLCK, 0, 0), 0);
    if (fork_as(0, false) == 0) {
        bool got_both = lock(files[1], F_SETLK, F_WRLCK, 0, 0) == 0 && lock(files[0], F_SETLKW, F_WRLCK, 0, 0) == 0;
        _exit(got_both ? 0 : errno);
    }
    while (lock_holder(files[1]) != child) {
        usleep(1000);
    }
    usleep(100000);
    int own_error = lock(files[1], F_SETLKW, F_WRLCK, 0, 0) == 0 ? 0 : errno;
    close(files[0]);
    assert_int_equal(own_error + child_status(), EDEADLK); /* Whichever came second. */
    close(files[1]);
}

static void a_user_with_too_many_open_files_leaves_descriptors_for_others(void **state) {
    close(create("file", 0666, "x"));
    int files[STAGE_DESCRIPTORS];
    setfsuid(ALICE);
    for (size_t i = 0; i < STAGE_DESCRIPTORS; i++) {
        files[i] = open(i % 2 == 0 ? "file" : ".", O_RDONLY);
        assert_true(files[i] >= 0 || errno == EMFILE);
    }
    setfsuid(0);
    assert_int_equal(ERROR_AS(BOB, false, create("other", 0666, "x")), 0);
    for (size_t i = 0; i < STAGE_DESCRIPTORS; i++) {
        close(files[i]);
    }
}

static void on_alarm(int number) {
}

static int wait_for_lock_until_alarm(int file) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    ualarm(100000, 0);
    return lock(file, F_SETLKW, F_WRLCK, 0, 0);
}

static void handle_locks_last_until_the_last_close_and_waits_can_be_interrupted(void **state) {
    int first = create("file", 0666, "x");
    int second = open("file", O_RDWR);
    assert_true(flock(first, LOCK_EX) == 0 && lock(first, F_OFD_SETLK, F_WRLCK, 0, 0) == 0);
    close(dup(first));
    assert_int_equal(ERROR_AS(0, false, flock(second, LOCK_SH | LOCK_NB)), EAGAIN);
    assert_int_equal(ERROR_AS(0, false, flock(open(backing("file"), O_RDWR), LOCK_SH | LOCK_NB)), EAGAIN);
    assert_int_equal(ERROR_AS(0, false, wait_for_lock_until_alarm(second)), EINTR);
    close(first);
    assert_true(flock(second, LOCK_EX) == 0 && lock(second, F_OFD_SETLKW, F_WRLCK, 0, 0) == 0);
    close(second);
}

static void more_files_and_folders_than_the_stage_has_descriptors_can_be_used(void **state) {
    enum { COUNT = STAGE_DESCRIPTORS + 100 };
    char name[64];
    for (int i = 0; i < COUNT; i++) {
        (void)snprintf(name, sizeof name, "folder-with-a-long-name-%d", i);
        assert_int_equal(mkdir(name, 0755), 0);
        (void)snprintf(name, sizeof name, "folder-with-a-long-name-%d/file", i);
        assert_int_equal(close(create(name, 0644, "x")), 0);
    }
    struct dirent **entries = NULL;
    int listed = scandir(".", &entries, NULL, NULL);
    for (int i = 0; i < listed; i++) {
        free(entries[i]);
    }
    free(entries);
    assert_int_equal(listed, COUNT + 2);
    assert_content(name, "x");
}

static void only_root_can_tag_a_handle_and_only_at_a_server_stage(void **state) {
    int file = create("file", 0666, "x");
    handle_tag tag = {{"uid:1"}, "host"};
    bool plain = strcmp(view, "backing") == 0;
    bool server = strcmp(view, "server") == 0;
    int refusal = plain ? ENOTTY : EPERM;
    assert_int_equal(ERROR_AS(BOB, false, ioctl(file, IOFLOW_TAG_HANDLE, &tag)), refusal);
    assert_int_equal(ERROR_AS(0, false, ioctl(file, IOFLOW_TAG_HANDLE, &tag)), server ? 0 : refusal);
    memset(&tag, 'x', sizeof tag);
    assert_int_equal(ERROR_AS(0, false, ioctl(file, IOFLOW_TAG_HANDLE, &tag)), server ? EINVAL : refusal);
    close(file);
}

static int enter_new_folder(void **state) {
    static int count;
    char path[128];
    (void)snprintf(behind, sizeof behind, "%s/backing/%d", root, ++count);
    (void)snprintf(path, sizeof path, "%s/%s/%d", root, view, count);
    return mkdir(behind, 01777) == 0 && chdir(path) == 0 ? 0 : -1;
}

static pid_t start_stage(const char *role, const char *below) {
    char socket_path[128];
    (void)snprintf(socket_path, sizeof socket_path, "%s/%s.sock", root, role);
    mkdir(role, 0755);
    pid_t stage = fork();
    if (stage == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){STAGE_DESCRIPTORS, STAGE_DESCRIPTORS});
        execl(stage_program, stage_program, "--role", role, "--host", role, "--share", "X", "--backing", below,
              "--mount", role, "--socket", socket_path, NULL);
        _exit(127);
    }
    struct stat mounted;
    struct stat parent;
    while (stat(role, &mounted) == 0 && stat(".", &parent) == 0 && mounted.st_dev == parent.st_dev &&
           waitpid(stage, NULL, WNOHANG) == 0) {
        usleep(10000);
    }
    return stage;
}

static size_t count_descriptors(pid_t process) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd", process);
    size_t count = 0;
    DIR *folder = opendir(path);
    while (folder != NULL && readdir(folder) != NULL) {
        count++;
    }
    return folder != NULL && closedir(folder) == 0 ? count : 0;
}

/* A sanitizer's report makes the stage's exit status non-zero. */
static bool stop_stage(pid_t stage) {
    /* The kernel sends a file's release in the background and drops it at an unmount, which would read as a leak. */
    for (size_t before = SIZE_MAX, now = 0; (now = count_descriptors(stage)) != before; before = now) {
        usleep(500000);
    }
    child = stage;
    return kill(stage, SIGTERM) == 0 && child_status() == 0;
}

static int remove_entry(const char *path, const struct stat *attributes, int kind, struct FTW *position) {
    return remove(path);
}

static void skip_without_root(void **state) {
    print_message("mounting a stage needs root and /dev/fuse\n");
    skip();
}

int main(int count, char **arguments) {
    if (count != 2 || geteuid() != 0 || access("/dev/fuse", R_OK | W_OK) != 0) {
        const struct CMUnitTest skipped[] = {cmocka_unit_test(skip_without_root)};
        return cmocka_run_group_tests(skipped, NULL, NULL);
    }
    stage_program = arguments[1];
    umask(0);
    if (mkdtemp(root) == NULL || chmod(root, 0755) != 0 || chdir(root) != 0 || mkdir("backing", 0755) != 0) {
        return 1;
    }
    pid_t server = start_stage("server", "backing");
    pid_t client = start_stage("client", "server");
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup(test, enter_new_folder)
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(new_files_get_the_callers_identity_and_umask),
        IN_NEW_FOLDER(permissions_are_enforced_and_follow_changes_behind_the_mount),
        IN_NEW_FOLDER(a_users_write_or_truncation_clears_the_set_id_bit),
        IN_NEW_FOLDER(access_lists_are_enforced_and_inherited),
        IN_NEW_FOLDER(extended_attributes_round_trip),
        IN_NEW_FOLDER(renames_and_links_keep_files_and_open_handles),
        IN_NEW_FOLDER(times_sizes_and_holes_are_the_backing_files),
        IN_NEW_FOLDER(appends_mappings_copies_and_direct_io_keep_the_data),
        IN_NEW_FOLDER(byte_range_locks_follow_posix_and_hold_behind_the_mount),
        IN_NEW_FOLDER(waiting_for_a_lock_in_a_circle_is_refused),
        IN_NEW_FOLDER(handle_locks_last_until_the_last_close_and_waits_can_be_interrupted),
        IN_NEW_FOLDER(more_files_and_folders_than_the_stage_has_descriptors_can_be_used),
        IN_NEW_FOLDER(only_root_can_tag_a_handle_and_only_at_a_server_stage),
        IN_NEW_FOLDER(a_user_with_too_many_open_files_leaves_descriptors_for_others)};
    static const char *const views[] = {"backing", "server", "client"};
    int failures = 0;
    for (size_t i = 0; i < sizeof views / sizeof *views; i++) {
        view = views[i];
        failures += cmocka_run_group_tests_name(view, tests, NULL, NULL);
    }
    failures += chdir("/") == 0 && stop_stage(client) ? 0 : 1;
    failures += stop_stage(server) ? 0 : 1;
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return failures;
}
