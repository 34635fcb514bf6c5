/* A device data environment as OpenMP 5.2 (sections 5.8.3, 5.8.6 and 13.9) and 6.0 (section 7.9.6)
 * describe it, as plainly as possible. Memory is an array of words, and addresses are its indices.
 */
#ifndef FERRY_UNITTESTS_CORE_MODEL_H
#define FERRY_UNITTESTS_CORE_MODEL_H

#include "harness.h"
#include <algorithm>
#include <list>
#include <map>
#include <optional>

/* Empty where the specification leaves the value undefined. */
using Word = std::optional<uint64_t>;

struct ListItem {
    int base, begin, end;
    int64_t type;
    int pointer = -1;             /* its base pointer, if it has one */
    bool always_attaches = false; /* attach(always), which is all that PTR_AND_OBJ can say */

    bool overlaps(int first, int last) const
    {
        return begin < last && first < end;
    }
};

struct Storage {
    int id, base, begin, end;
    int references = 0, holds = 0;
    std::vector<Word> words;
    std::map<int, int> attached; /* a pointer -> the id of the storage that it was attached to */

    Word &at(int address)
    {
        return words[address - begin];
    }
};

class Model
{
public:
    using Items = std::vector<ListItem>;

    std::vector<Word> host;
    std::list<Storage> device;

    Storage *find(int begin, int end)
    {
        for (Storage &storage : device)
            if (storage.begin < end && begin < storage.end)
                return &storage;
        return nullptr;
    }

    Storage *with_id(int id)
    {
        for (Storage &storage : device)
            if (storage.id == id)
                return &storage;
        return nullptr;
    }

    /* An item is present in whole or not at all, unless it is implicit and has one present part. */
    bool conforms(const Items &items)
    {
        return std::all_of(items.begin(), items.end(), [&](const ListItem &item) {
            const Storage *storage = find(item.begin, item.end);
            if (!storage)
                return !(item.type & PRESENT);
            if (storage->begin <= item.begin && item.end <= storage->end)
                return true;
            auto overlaps = [&](const auto &other) {
                return item.overlaps(other.begin, other.end);
            };
            return (item.type & IMPLICIT) && !(item.type & PRESENT) &&
                   std::count_if(device.begin(), device.end(), overlaps) == 1 &&
                   std::count_if(items.begin(), items.end(), overlaps) == 1;
        });
    }

    void enter(const Items &items)
    {
        int first_new = next_id;
        create_storage(items);
        change_counts(items, 1);
        for (const ListItem &item : items)
            if ((item.type & TO) && (storage_of(item).id >= first_new || (item.type & ALWAYS)))
                copy(item, TO);
        for (const ListItem &item : items) {
            Storage *holder = find(item.pointer, item.pointer + 1);
            int target = storage_of(item).id;
            if (holder && (item.always_attaches || std::max(holder->id, target) >= first_new))
                holder->attached[item.pointer] = target;
        }
    }

    void exit(const Items &items)
    {
        change_counts(items, -1);
        for (const ListItem &item : items)
            if (Storage *storage = find(item.begin, item.end); storage && (item.type & DELETE))
                storage->references = 0;
        for (const ListItem &item : items)
            if (Storage *storage = find(item.begin, item.end); storage && (item.type & FROM))
                if (is_unused(*storage) || (item.type & ALWAYS))
                    copy(item, FROM);
        device.remove_if(is_unused);
    }

    void update(const Items &items)
    {
        for (const ListItem &item : items)
            if (find(item.begin, item.end) && (item.type & TOFROM))
                copy(item, item.type & TOFROM);
    }

    /* The storage that a pointer may be translated by: its mapped range wins over extended ones. */
    std::vector<Storage *> matches(int address)
    {
        if (Storage *storage = find(address, address + 1))
            return {storage};
        std::vector<Storage *> found;
        for (Storage &storage : device)
            if (std::min(storage.base, storage.begin) <= address &&
                address <= std::max(storage.base, storage.end))
                found.push_back(&storage);
        return found;
    }

    Storage &storage_of(const ListItem &item)
    {
        return *find(item.begin, item.end);
    }

private:
    int next_id = 0;

    static bool is_unused(const Storage &storage)
    {
        return storage.references == 0 && storage.holds == 0;
    }

    /* Items that share original storage share corresponding storage. */
    void create_storage(Items items)
    {
        auto is_present = [&](const ListItem &item) { return find(item.begin, item.end); };
        items.erase(std::remove_if(items.begin(), items.end(), is_present), items.end());
        std::sort(items.begin(), items.end(),
                  [](const ListItem &a, const ListItem &b) { return a.begin < b.begin; });
        Storage *last = nullptr;
        for (const ListItem &item : items) {
            if (!last || item.begin >= last->end)
                last = &device.emplace_back(
                    Storage{next_id++, item.base, item.begin, item.end, 0, 0, {}, {}});
            last->end = std::max(last->end, item.end);
            last->words.resize(last->end - last->begin);
        }
    }

    /* Once per construct, however many items name the storage. */
    void change_counts(const Items &items, int change)
    {
        for (Storage &storage : device) {
            bool is_referenced = false, is_held = false;
            for (const ListItem &item : items)
                if (item.overlaps(storage.begin, storage.end))
                    (item.type & HOLD ? is_held : is_referenced) = true;
            storage.references = std::max(storage.references + change * is_referenced, 0);
            storage.holds = std::max(storage.holds + change * is_held, 0);
        }
    }

    /* Neither copy of an attached pointer changes. */
    void copy(const ListItem &item, int64_t direction)
    {
        Storage &storage = storage_of(item);
        for (int i = std::max(item.begin, storage.begin); i < std::min(item.end, storage.end); i++)
            if (!storage.attached.count(i))
                (direction == TO ? storage.at(i) : host[i]) =
                    direction == TO ? host[i] : storage.at(i);
    }
};

#endif
