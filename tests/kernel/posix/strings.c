/* The run-time library's strings on Linux. Under Wine these are Wine's own. */
#include <arpa/inet.h>
#include <iconv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <wctype.h>

#include "executive.h"

VOID RtlInitUnicodeString(PUNICODE_STRING String, const WCHAR *Text) {
    USHORT Bytes = 0;
    while (Text[Bytes / sizeof(WCHAR)] != 0) {
        Bytes += sizeof(WCHAR);
    }
    *String = (UNICODE_STRING){Bytes, Bytes + sizeof(WCHAR), (WCHAR *)Text};
}

NTSTATUS RtlConvertSidToUnicodeString(PUNICODE_STRING String, PSID Sid, BOOLEAN Allocate) {
    SIM_AT_MOST(APC_LEVEL);
    const UCHAR *Bytes = Sid;
    char Text[192];
    int Length = snprintf(Text, sizeof Text, "S-%d-%d", Bytes[0], Bytes[7]);
    for (size_t Index = 0; Index < Bytes[1]; Index++) {
        Length += snprintf(Text + Length, sizeof Text - (size_t)Length, "-%u", ((const ULONG *)Sid)[2 + Index]);
    }
    UNICODE_STRING Own = SimUnicode(Text);
    SimRequire(!Allocate && Own.Length < String->MaximumLength, "no room for a SID");
    memcpy(String->Buffer, Own.Buffer, String->Length = Own.Length);
    free(Own.Buffer);
    return STATUS_SUCCESS;
}

NTSTATUS RtlUnicodeToUTF8N(PCHAR To, ULONG Capacity, PULONG Length, const WCHAR *From, ULONG FromBytes) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    size_t InLeft = FromBytes;
    size_t Room = To != NULL ? Capacity : 2 * InLeft;
    size_t OutLeft = Room;
    char *Scratch = SimAllocate(Room + 1);
    char *In = (char *)From;
    char *Out = To != NULL ? To : Scratch;
    iconv_t Converter = iconv_open("UTF-8", "UTF-16LE");
    (void)iconv(Converter, &In, &InLeft, &Out, &OutLeft);
    iconv_close(Converter);
    free(Scratch);
    *Length = (ULONG)(Room - OutLeft);
    return InLeft == 0 ? STATUS_SUCCESS : STATUS_BUFFER_TOO_SMALL;
}

WCHAR RtlUpcaseUnicodeChar(WCHAR Character) {
    SIM_AT_MOST(APC_LEVEL);
    locale_t Unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    WCHAR Upper = (WCHAR)towupper_l(Character, Unicode);
    freelocale(Unicode);
    return Upper;
}

PCHAR RtlIpv4AddressToStringA(const struct in_addr *Address, PCHAR Text) {
    return Text + strlen(inet_ntop(AF_INET, Address, Text, INET_ADDRSTRLEN));
}

PCHAR RtlIpv6AddressToStringA(const struct in6_addr *Address, PCHAR Text) {
    return Text + strlen(inet_ntop(AF_INET6, Address, Text, INET6_ADDRSTRLEN));
}
