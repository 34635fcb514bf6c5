/* Interop objects. Each has a queue of its own. Waiting for dependences and for that queue on the
 * spot satisfies `nowait` too, which permits deferral but does not demand it. */
#include "abi/selection.h"
#include "launch/lane.h"
#include "support/diagnostics.h"

struct interop {
    struct device *device;
    struct queue queue;
    struct ferry_native_handles handles;
};

static void wait_for_dependences(const struct __tgt_ident *ident, int32_t thread, int32_t count,
                                 void *dependences)
{
    if (count > 0)
        __kmpc_omp_wait_deps(ident, thread, count, dependences, 0, NULL);
}

static enum ferry_status open_interop(struct interop *interop)
{
    struct device *device = interop->device;
    struct lane *lane;
    TRY(lane_acquire(device, &lane));
    lane_release(lane);
    TRY(queue_create(device, &interop->queue));
    device->operations->native_handles(device_handle(device), interop->queue.handle,
                                       &interop->handles);
    return FERRY_OK;
}

void __tgt_interop_init(const struct __tgt_ident *ident, int32_t thread, void **interop,
                        int32_t type, int32_t device_number, int32_t dependence_count,
                        void *dependences, int32_t nowait)
{
    /* Given both types the compiler passes only `target`, so every object gets a queue. */
    (void)type, (void)nowait;
    wait_for_dependences(ident, thread, dependence_count, dependences);
    struct device *device = select_for_construct(ident, device_number);
    *interop = NULL;
    if (!device || !device->operations->native_handles)
        return;
    struct interop *object = or_die(calloc(1, sizeof *object));
    object->device = device;
    if (open_interop(object) != FERRY_OK)
        die_in_construct(ident, NULL);
    *interop = object;
}

void __tgt_interop_use(const struct __tgt_ident *ident, int32_t thread, void **interop,
                       int32_t device_number, int32_t dependence_count, void *dependences,
                       int32_t nowait)
{
    (void)device_number, (void)nowait;
    wait_for_dependences(ident, thread, dependence_count, dependences);
    struct interop *object = *interop;
    if (object && !object->queue.immediate &&
        (device_activate(object->device) != FERRY_OK ||
         queue_wait(&object->queue, FERRY_TICKET_ALL) != FERRY_OK))
        die_in_construct(ident, NULL);
}

void __tgt_interop_destroy(const struct __tgt_ident *ident, int32_t thread, void **interop,
                           int32_t device_number, int32_t dependence_count, void *dependences,
                           int32_t nowait)
{
    __tgt_interop_use(ident, thread, interop, device_number, dependence_count, dependences, nowait);
    struct interop *object = *interop;
    if (object)
        queue_destroy(&object->queue);
    free(object);
    *interop = NULL;
}

/* Indexed by the negated omp_interop_property_t. A type is given as the code for misreading it. */
static const struct property {
    const char *name;
    omp_interop_rc_t type;
} properties[] = {
    [-omp_ipr_fr_id] = {"fr_id", omp_irc_type_int},
    [-omp_ipr_fr_name] = {"fr_name", omp_irc_type_str},
    [-omp_ipr_vendor] = {"vendor", omp_irc_type_int},
    [-omp_ipr_vendor_name] = {"vendor_name", omp_irc_type_str},
    [-omp_ipr_device_num] = {"device_num", omp_irc_type_int},
    [-omp_ipr_platform] = {"platform", omp_irc_type_ptr},
    [-omp_ipr_device] = {"device", omp_irc_type_ptr},
    [-omp_ipr_device_context] = {"device_context", omp_irc_type_ptr},
    [-omp_ipr_targetsync] = {"targetsync", omp_irc_type_ptr},
};

static const struct property *find_property(omp_interop_property_t id)
{
    return id < 0 && id >= omp_ipr_first ? &properties[-id] : NULL;
}

static intptr_t value_of(const struct interop *object, omp_interop_property_t id)
{
    const struct ferry_native_handles *handles = &object->handles;
    const intptr_t values[] = {
        [-omp_ipr_fr_id] = handles->runtime_id,
        [-omp_ipr_fr_name] = (intptr_t)handles->runtime_name,
        [-omp_ipr_vendor] = handles->vendor_id,
        [-omp_ipr_vendor_name] = (intptr_t)handles->vendor_name,
        [-omp_ipr_device_num] = object->device->number,
        [-omp_ipr_platform] = (intptr_t)handles->platform,
        [-omp_ipr_device] = (intptr_t)handles->device,
        [-omp_ipr_device_context] = (intptr_t)handles->context,
        [-omp_ipr_targetsync] = (intptr_t)handles->queue,
    };
    return values[-id];
}

static intptr_t read_property(const struct interop *object, omp_interop_property_t id,
                              omp_interop_rc_t type, int *result)
{
    const struct property *property = find_property(id);
    omp_interop_rc_t code = omp_irc_success;
    if (!object)
        code = omp_irc_empty;
    else if (!property)
        code = omp_irc_out_of_range;
    /* CUDA's device handle is an int, and programs read it either way. */
    else if (property->type != type && !(id == omp_ipr_device && type == omp_irc_type_int))
        code = property->type;
    else if (type != omp_irc_type_int && id != omp_ipr_device && !value_of(object, id))
        code = omp_irc_no_value;
    if (result)
        *result = code;
    return code == omp_irc_success ? value_of(object, id) : 0;
}

int omp_get_num_interop_properties(omp_interop_t interop)
{
    (void)interop;
    return 0; /* beyond the standard ones */
}

omp_intptr_t omp_get_interop_int(omp_interop_t interop, omp_interop_property_t id, int *result)
{
    return read_property(interop, id, omp_irc_type_int, result);
}

void *omp_get_interop_ptr(omp_interop_t interop, omp_interop_property_t id, int *result)
{
    return (void *)read_property(interop, id, omp_irc_type_ptr, result);
}

const char *omp_get_interop_str(omp_interop_t interop, omp_interop_property_t id, int *result)
{
    return (const char *)read_property(interop, id, omp_irc_type_str, result);
}

const char *omp_get_interop_name(omp_interop_t interop, omp_interop_property_t id)
{
    (void)interop;
    const struct property *property = find_property(id);
    return property ? property->name : NULL;
}

const char *omp_get_interop_type_desc(omp_interop_t interop, omp_interop_property_t id)
{
    const struct property *property = interop ? find_property(id) : NULL;
    if (!property)
        return NULL;
    if (property->type == omp_irc_type_int)
        return "int";
    return property->type == omp_irc_type_str ? "const char *" : "void *";
}

const char *omp_get_interop_rc_desc(omp_interop_t interop, omp_interop_rc_t code)
{
    (void)interop;
    static const char *const descriptions[] = {
        "the property has no value",
        "success",
        "the interop object is omp_interop_none",
        "there is no such property",
        "the property is an integer",
        "the property is a pointer",
        "the property is a string",
        "some other error",
    };
    size_t index = (size_t)(omp_irc_no_value - code);
    return index < COUNT_OF(descriptions) ? descriptions[index] : NULL;
}

/* The name that libomp's own omp_get_interop_rc_desc forwards to. */
__attribute__((visibility("default"))) const char *omp_get_interop_rec_desc(omp_interop_t interop,
                                                                            omp_interop_rc_t code)
    __attribute__((alias("omp_get_interop_rc_desc")));
