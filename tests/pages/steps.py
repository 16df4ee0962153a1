"""Small steps that tests of the frame take in a browser."""

from playwright.sync_api import expect

from tests.running import KEY, LINE, ok


def sign_in(scope, key=KEY):
    scope.get_by_label("API key").fill(key)
    scope.get_by_role("button", name="Sign in", exact=True).click()


def end_sign_in(page):
    """As when it expires: the browser's cookie stays, and stands for nothing any more."""
    [cookie] = page.context.cookies()
    token = page.locator("#sign-out [name=form_token]").input_value()
    page.request.post("/ui/sign-out", form={"form_token": token})
    page.context.add_cookies([cookie])


def choose_file(page, name, text=LINE):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("[type=file]").first.set_input_files(file)


def fill_training_form(page, dataset, name):
    page.goto(f"/ui/datasets/{dataset}/train")
    page.get_by_label("Column to predict").select_option(label="y")
    page.locator("#train [name=name]").fill(name)


def train_button(page):
    return page.get_by_role("button", name="Train", exact=True).first


def train(page):
    train_button(page).click()
    page.wait_for_url("**/ui/jobs/*")


def jobs_on(api, dataset):
    return [job for job in ok(api.get("/v1/jobs"))["items"] if job["dataset"] == dataset]


def datasets_from(api, filename):
    return [each for each in ok(api.get("/v1/datasets"))["items"] if each["filename"] == filename]


def try_line(page, api):
    """Opens a model of y = 2x + 1, and gives its field."""
    page.goto(f"/ui/models/{api.fit()['id']}")
    expect(page.locator("output")).to_be_visible()
    return page.locator("#trial").get_by_label("x", exact=True)
