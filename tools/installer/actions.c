/*
 * The MSI's custom actions, which only run `ioflow setup`. Windows Installer can run a program by itself, but it drops
 * the program's output, pastes properties into the command line unquoted, and has no other way to pass a secret.
 */
#include <windows.h>

#include <msiquery.h>

#define TEXT_CHARACTERS 32000
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

typedef enum property_kind { PROPERTY_VALUE, PROPERTY_SWITCH, PROPERTY_SECRET } property_kind;

typedef struct property {
    const WCHAR *name;
    property_kind kind;
    const WCHAR *passed_as;
} property;

/* The secrets come last. Each is a line of an action's data, after the command line, and becomes a variable. */
static const property apply_properties[] = {
    {L"ROLES", PROPERTY_VALUE, L"--roles"},
    {L"CONTROLLER", PROPERTY_VALUE, L"--controller"},
    {L"FINGERPRINT", PROPERTY_VALUE, L"--fingerprint"},
    {L"HOST_NAME", PROPERTY_VALUE, L"--host"},
    {L"ACCOUNT", PROPERTY_VALUE, L"--account"},
    {L"SCANNER", PROPERTY_VALUE, L"--scanner"},
    {L"PROBES", PROPERTY_VALUE, L"--probes"},
    {L"NETWORK_DRIVER", PROPERTY_VALUE, L"--network-driver"},
    {L"LISTEN", PROPERTY_VALUE, L"--listen"},
    {L"PORT", PROPERTY_VALUE, L"--port"},
    {L"CERTIFICATE", PROPERTY_VALUE, L"--certificate"},
    {L"CERTIFICATE_KEY", PROPERTY_VALUE, L"--key"},
    {L"SKIP_PREFLIGHT", PROPERTY_SWITCH, L"--skip-preflight"},
    {L"JOIN_TOKEN", PROPERTY_SECRET, L"IOFLOW_JOIN"},
    {L"DATABASE_CONNECTION", PROPERTY_SECRET, L"IOFLOW_DATABASE"},
};

static const property remove_properties[] = {{L"PURGE", PROPERTY_SWITCH, L"--purge"}};

static const struct {
    const WCHAR *action;
    const WCHAR *command;
    const property *properties;
    size_t count;
} deferred[] = {
    {L"UndoStop", L"apply --skip-preflight", NULL, 0},
    {L"Stop", L"stop", NULL, 0},
    {L"Remove", L"remove", remove_properties, COUNT(remove_properties)},
    {L"UndoInstall", L"remove", NULL, 0},
    {L"UndoUpgrade", L"stop", NULL, 0},
    {L"Apply", L"apply", apply_properties, COUNT(apply_properties)},
};

/* Static, because a stack frame of this size needs the C library. Windows Installer runs one action at a time. */
static WCHAR data[TEXT_CHARACTERS];
static WCHAR value[TEXT_CHARACTERS];
static size_t data_length;

static void say(MSIHANDLE install, INSTALLMESSAGE kind, const WCHAR *subject, const WCHAR *text) {
    MSIHANDLE record = MsiCreateRecord(2);
    MsiRecordSetStringW(record, 0, L"IOFlow: [1][2]");
    MsiRecordSetStringW(record, 1, subject);
    MsiRecordSetStringW(record, 2, text);
    MsiProcessMessage(install, kind, record);
    MsiCloseHandle(record);
}

static BOOL refuse(MSIHANDLE install, const WCHAR *subject, const WCHAR *text) {
    say(install, INSTALLMESSAGE_ERROR, subject, text);
    return FALSE;
}

static BOOL read_property(MSIHANDLE install, const WCHAR *name, WCHAR *text) {
    DWORD characters = TEXT_CHARACTERS;
    return MsiGetPropertyW(install, name, text, &characters) == ERROR_SUCCESS || refuse(install, name, L" is too long");
}

/* What does not fit is only counted. */
static void append(const WCHAR *text) {
    for (; *text != 0; text++, data_length++) {
        if (data_length < TEXT_CHARACTERS - 1) {
            data[data_length] = *text;
            data[data_length + 1] = 0;
        }
    }
}

static BOOL append_property(MSIHANDLE install, const property *wanted) {
    if (!read_property(install, wanted->name, value)) {
        return FALSE;
    }
    const WCHAR *last_backslashes = value;
    for (const WCHAR *at = value; *at != 0; at++) {
        if (*at < L' ' || (*at == L'"' && wanted->kind != PROPERTY_SECRET)) {
            return refuse(install, wanted->name, L" has a quotation mark or a control character");
        }
        last_backslashes = *at == L'\\' ? last_backslashes : at + 1;
    }
    if (wanted->kind == PROPERTY_SECRET) {
        append(L"\n");
        append(value);
    } else if (wanted->kind == PROPERTY_SWITCH && lstrcmpiW(value, L"yes") != 0) {
        return value[0] == 0 || lstrcmpiW(value, L"no") == 0 || refuse(install, wanted->name, L" must be yes or no");
    } else if (value[0] != 0) {
        append(L" \"");
        append(wanted->passed_as);
        if (wanted->kind == PROPERTY_VALUE) {
            append(L"=");
            append(value);
            append(last_backslashes);
        }
        append(L"\"");
    }
    return TRUE;
}

/* Immediate: gives each deferred action its data. */
__declspec(dllexport) UINT Prepare(MSIHANDLE install) {
    for (size_t action = 0; action < COUNT(deferred); action++) {
        if (!read_property(install, L"ProgramFolder", value)) {
            return ERROR_INSTALL_FAILURE;
        }
        data_length = 0;
        append(L"\"");
        append(value);
        append(L"ioflow.exe\" setup ");
        append(deferred[action].command);
        for (size_t index = 0; index < deferred[action].count; index++) {
            if (!append_property(install, &deferred[action].properties[index])) {
                return ERROR_INSTALL_FAILURE;
            }
        }
        if (data_length >= TEXT_CHARACTERS) {
            refuse(install, L"the properties", L" are too long");
            return ERROR_INSTALL_FAILURE;
        }
        MsiSetPropertyW(install, deferred[action].action, data);
    }
    return ERROR_SUCCESS;
}

/* Ends the first line, and returns the rest. */
static WCHAR *cut_line(WCHAR *text) {
    for (; *text != 0; text++) {
        if (*text == L'\n') {
            *text = 0;
            return text + 1;
        }
    }
    return text;
}

/* A secret that the lines lack is taken out of the environment. */
static void set_secrets(WCHAR *lines) {
    for (size_t index = 0; index < COUNT(apply_properties); index++) {
        if (apply_properties[index].kind == PROPERTY_SECRET) {
            const WCHAR *secret = lines;
            lines = cut_line(lines);
            SetEnvironmentVariableW(apply_properties[index].passed_as, secret[0] != 0 ? secret : NULL);
        }
    }
}

/* Logs each line, and leaves the last in `value`. */
static void relay(MSIHANDLE install, HANDLE output) {
    static char line[TEXT_CHARACTERS - 1];
    int length = 0;
    value[0] = 0;
    for (BOOL open = TRUE; open;) {
        DWORD bytes = 0;
        open = ReadFile(output, &line[length], 1, &bytes, NULL);
        BOOL ends = !open || (bytes == 1 && (line[length] == '\r' || line[length] == '\n'));
        length += ends ? 0 : (int)bytes;
        if (length > 0 && (ends || length == sizeof line)) {
            value[MultiByteToWideChar(CP_OEMCP, 0, line, length, value, TEXT_CHARACTERS - 1)] = 0;
            say(install, INSTALLMESSAGE_INFO, L"", value);
            length = 0;
        }
    }
}

static BOOL run(MSIHANDLE install, BOOL may_be_missing) {
    static STARTUPINFOW start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
    static PROCESS_INFORMATION child;
    HANDLE output = NULL;
    if (!read_property(install, L"CustomActionData", data)) {
        return FALSE;
    }
    if (!CreatePipe(&output, &start.hStdOutput, NULL, 0)) {
        return refuse(install, L"", L"cannot make a pipe");
    }
    SetHandleInformation(start.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    start.hStdError = start.hStdOutput;
    set_secrets(cut_line(data));
    say(install, INSTALLMESSAGE_INFO, L"Running ", data);
    BOOL started = CreateProcessW(NULL, data, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &start, &child);
    DWORD error = GetLastError();
    value[0] = 0;
    set_secrets(value);
    CloseHandle(start.hStdOutput);
    relay(install, output);
    CloseHandle(output);
    if (!started) {
        FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, error, 0, value,
                       TEXT_CHARACTERS, NULL);
        return (may_be_missing && error == ERROR_FILE_NOT_FOUND) || refuse(install, L"cannot run ioflow.exe: ", value);
    }
    DWORD exit_code = 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &exit_code);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return exit_code == 0 || refuse(install, L"Set-up failed: ", value);
}

/* Deferred: runs the command line in the action's data. */
__declspec(dllexport) UINT Run(MSIHANDLE install) {
    return run(install, FALSE) ? ERROR_SUCCESS : ERROR_INSTALL_FAILURE;
}

/* The same, for what comes before a repair has put the program back. */
__declspec(dllexport) UINT RunIfPresent(MSIHANDLE install) {
    return run(install, TRUE) ? ERROR_SUCCESS : ERROR_INSTALL_FAILURE;
}

/* The entry point, since there is no C library to bring one. */
BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
    return TRUE;
}
