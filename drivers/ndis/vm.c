#include "vm.h"

static const CHAR IofGuidForm[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
static const CHAR IofVmSidStart[] = "S-1-5-83-1";

/* The SID ends in the GUID's bytes in memory, as four little-endian numbers. These are their places in its text. */
static const UCHAR IofMemoryOrder[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};

/* Negative for what is no hexadecimal digit. */
static int IofDigitValue(_In_ WCHAR Character) {
    int Lower = Character | 0x20;
    return Character >= '0' && Character <= '9' ? Character - '0'
           : Lower >= 'a' && Lower <= 'f'       ? Lower - 'a' + 10
                                                : -1;
}

static BOOLEAN IofReadGuid(_In_ const UNICODE_STRING *Name, _Inout_ UCHAR *Bytes) {
    const WCHAR *Text = Name->Buffer;
    SIZE_T Length = Name->Length / sizeof(WCHAR);
    if (Length == sizeof IofGuidForm + 1 && Text[0] == '{' && Text[Length - 1] == '}') {
        Text++;
    } else if (Length != sizeof IofGuidForm - 1) {
        return FALSE;
    }
    for (SIZE_T Index = 0, Digits = 0; IofGuidForm[Index] != '\0'; Index++) {
        int Value = IofDigitValue(Text[Index]);
        if (IofGuidForm[Index] == '-' ? Text[Index] != '-' : Value < 0) {
            return FALSE;
        }
        if (Value >= 0) {
            Bytes[Digits / 2] = (UCHAR)(Bytes[Digits / 2] << 4 | Value);
            Digits++;
        }
    }
    return TRUE;
}

static CHAR *IofAppendNumber(_Out_ CHAR *To, _In_ ULONG Number) {
    ULONG Power = 1;
    while (Number / Power >= 10) {
        Power *= 10;
    }
    *To++ = '-';
    for (; Power != 0; Power /= 10) {
        *To++ = (CHAR)('0' + Number / Power % 10);
    }
    return To;
}

_Use_decl_annotations_
VOID IofVmSid(const UNICODE_STRING *VmName, CHAR *Sid) {
    UCHAR Bytes[16] = {0};
    if (IofReadGuid(VmName, Bytes)) {
        RtlCopyMemory(Sid, IofVmSidStart, sizeof IofVmSidStart);
        Sid += sizeof IofVmSidStart - 1;
        for (const UCHAR *Order = IofMemoryOrder; Order < IofMemoryOrder + sizeof Bytes; Order += 4) {
            Sid = IofAppendNumber(Sid, Bytes[Order[0]] | (ULONG)Bytes[Order[1]] << 8 | (ULONG)Bytes[Order[2]] << 16 |
                                           (ULONG)Bytes[Order[3]] << 24);
        }
    }
    *Sid = '\0';
}
