/* `make unit` also runs this under ThreadSanitizer. No count here is atomic, so any hand-over that is not ordered
 * shows. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gateway/core/blocking.h"
#include "gateway/core/loop.h"

enum { CHAINS = 24, LINKS = 100 };

static const int64_t patience = 60 * SECOND;
static pthread_t loop_thread;

struct chain {
    int worked, done, misplaced;
};

static void work(void *context)
{
    struct chain *chain = context;
    chain->misplaced += pthread_equal(pthread_self(), loop_thread) || chain->worked != chain->done;
    chain->worked++;
}

static void go_on(void *context)
{
    struct chain *chain = context;
    chain->misplaced += !pthread_equal(pthread_self(), loop_thread);
    if (++chain->done < LINKS)
        blocking_call(work, go_on, chain);
}

/* There are more chains than threads are kept, so threads also come and go. */
static void work_runs_elsewhere_and_its_result_comes_back_to_the_loop(void **state)
{
    struct chain chains[CHAINS] = { 0 };
    for (size_t i = 0; i < CHAINS; i++)
        blocking_call(work, go_on, &chains[i]);
    assert_true(loop_settle(patience));
    for (size_t i = 0; i < CHAINS; i++) {
        assert_int_equal(chains[i].worked, LINKS);
        assert_int_equal(chains[i].misplaced, 0);
    }
}

static void hang(void *semaphore)
{
    sem_wait(semaphore);
}

static void do_nothing(void *context)
{
}

static void release(void *semaphore)
{
    for (size_t i = 0; i < CHAINS; i++)
        sem_post(semaphore);
}

static void calls_that_hang_hold_the_loop_and_delay_no_other(void **state)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    for (size_t i = 0; i < CHAINS; i++)
        blocking_call(hang, NULL, &semaphore);
    assert_false(loop_settle(10));
    blocking_call(do_nothing, release, &semaphore);
    assert_true(loop_settle(patience));
    sem_destroy(&semaphore);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_runs_elsewhere_and_its_result_comes_back_to_the_loop),
        cmocka_unit_test(calls_that_hang_hold_the_loop_and_delay_no_other),
    };
    loop_thread = pthread_self();
    loop_init();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    blocking_shutdown();
    loop_free();
    return failures;
}
