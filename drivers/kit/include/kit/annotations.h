/* SAL means something to Microsoft's analyzer only. */
#pragma once

#define _In_
#define _In_opt_
#define _In_z_
#define _Inout_
#define _Out_
#define _Inout_opt_
#define _Outptr_
#define _Outptr_result_maybenull_
#define _Flt_CompletionContext_Outptr_
#define _Must_inspect_result_
#define _Use_decl_annotations_

#define _In_reads_bytes_(...)
#define _In_reads_bytes_opt_(...)
#define _Inout_updates_z_(...)
#define _Out_writes_bytes_(...)
#define _Out_writes_bytes_opt_(...)
#define _Out_writes_bytes_to_(...)
#define _Out_writes_bytes_to_opt_(...)
#define _Out_writes_z_(...)
#define _Success_(...)
#define _Acquires_lock_(...)
#define _Releases_lock_(...)
#define _IRQL_raises_(...)
#define _IRQL_requires_(...)
#define _IRQL_requires_max_(...)
#define _IRQL_restores_global_(...)
#define _IRQL_saves_global_(...)

#define FLTAPI
#define DECLSPEC_NOINLINE __attribute__((noinline))
#define POINTER_ALIGNMENT __attribute__((aligned(8)))
